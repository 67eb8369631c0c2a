import pytest

from tests.harness import Chat


async def offered_to(member, model):
    step = model.will_say("Hello.")
    await member.asks("hello")
    return step.request.tools


async def test_an_admin_switches_a_tool_off_and_on_for_that_chat_alone(bot, group, model):
    other = Chat.group(bot, "Other", like=group)

    assert "delegate is off" in await group.admin.sends("/tools off delegate")
    assert "delegate" not in await offered_to(group.ana, model)
    assert "delegate" in await offered_to(other.ana, model)

    await group.admin.sends("/tools ON　Ｄelegate")
    assert "delegate" in await offered_to(group.ana, model)


async def test_a_button_switches_its_tool_and_the_panel_changes_in_place(group, model):
    await group.admin.sends("/tools")
    label = next(iter(group.last.buttons))
    name = label.removeprefix("✅ ")

    await group.admin.presses(label)
    await group.replies()

    [panel] = group.room.shown
    assert f"⬜ {name}" in panel.buttons
    assert name not in await offered_to(group.ana, model)


async def test_a_member_can_neither_type_nor_press_a_switch(bot, group):
    await group.admin.sends("/tools")
    await group.ana.presses(next(iter(group.last.buttons)))

    assert "Only this chat's admins" in await group.reply()
    assert "Only this chat's admins" in await group.ana.sends("/tools off delegate")
    assert "tools_off" not in str(await bot.query("SELECT preferences FROM chats"))


async def test_a_tool_that_is_off_does_not_run_even_if_the_model_calls_it(group, model):
    await group.admin.sends("/tools off delegate")
    model.will_call("delegate", task="Find out.")
    step = model.will_say("I cannot.")

    await group.ana.asks("find out")

    assert "no tool called delegate" in step.request.last


@pytest.mark.only("telegram")
@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("off teleport", "no tool called teleport"),
        ("off", "/tools off NAME"),
        ("delegate", "/tools off NAME"),
        ("999", "Tools in this chat"),
        ("off 天气", "没有名为 天气 的工具"),
    ],
)
async def test_a_slip_gets_advice(group, typed, advice):
    assert advice in await group.admin.sends(f"/tools {typed}")
