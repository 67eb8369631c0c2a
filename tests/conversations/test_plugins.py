"""Tools, commands and middleware that an operator adds."""

import re
import tomllib

import pytest

from tests.conversations.plugged import IMPORTS, install, plug_in
from tests.manual import examples

telegram = pytest.mark.only("telegram")
DICE, MENU, NO_SALARIES = examples("plugins", "python")


async def use_the_dice(group, model):
    model.will_call("roll_die", sides=1)
    model.will_say(lambda request: f"You rolled {request.last}.")

    assert await group.ana.asks("roll a die") == "You rolled 1."
    assert await group.ana.asks("/flip") in ("Heads.", "Tails.")
    assert "/flip Flip a coin." in await group.ana.sends("/help")


async def test_the_manuals_example_works_as_a_file(bot, group, model):
    await install(bot, {"dice.py": DICE})
    await use_the_dice(group, model)


@telegram
async def test_the_manuals_example_works_as_an_installed_package(bot, group, model, tmp_path, monkeypatch):
    [(name, entries)] = tomllib.loads(examples("plugins", "toml")[0])["project"]["entry-points"].items()
    metadata = tmp_path / "kibitz_dice-1.dist-info"
    metadata.mkdir()
    (metadata / "entry_points.txt").write_text(f"[{name}]\ndice = {entries['dice']}\n")
    (tmp_path / f"{entries['dice']}.py").write_text(DICE)
    monkeypatch.syspath_prepend(tmp_path)
    await bot.restart()
    await use_the_dice(group, model)


async def test_the_manuals_command_has_buttons_and_a_file(bot, group):
    await install(bot, {"lunch.py": MENU})
    assert "What will it be?" in await group.ana.sends("/lunch")
    assert [shown.file for shown in group.room.shown if shown.file] == [("menu.md", b"Soup or salad")]

    await group.ben.presses("Soup")
    assert await group.reply() == "One soup for Ben."


@telegram
async def test_the_manuals_middleware_refuses_a_call(bot, group, model, search):
    await install(bot, {"salaries.py": NO_SALARIES})
    model.will_call_all(("web_search", {"query": "Ben's salary"}), ("web_search", {"query": "Ben"}))
    model.will_say("No.", when="That may not be searched for here.")
    await group.ana.asks("what does Ben earn?")
    assert search.queries == ["Ben"]


@telegram
async def test_broken_plugins_are_named_and_skipped_whole(bot, group, model, caplog):
    half = "@command('half')\nasync def half(ctx): return 'Half.'\n"
    broken = {
        "syntax.py": "def (",
        "missing.py": "import no_such_library",
        "exits.py": "raise SystemExit",
        "taken.py": "@tool\ndef weather(): ...",
        "spelling.py": "@command('kb_add')\nasync def add(ctx): ...",
        "family.py": "@command('half more')\nasync def more(ctx): ...",
        "blocking.py": "@command('x')\ndef x(ctx): ...",
        "name.py": "@tool\ndef 天气(): ...",
        "titled.py": "@tool('roll')\ndef die(): ...",
        "context.py": "@tool\ndef die(context: Context): ...",
        "stage.py": "@middleware('turn')\nasync def wrap(ctx): ...",
    }
    files = {name: IMPORTS + half + source for name, source in broken.items()} | {
        "recipe.toml": "promt = 'x'"
    }
    await install(bot, files | {"zz_dice.py": DICE, "_draft.py": "def ("})

    assert set(re.findall(r"the plugin (\S+) is skipped", caplog.text)) == set(files)
    assert "missing.py is skipped at line 6: ModuleNotFoundError" in caplog.text
    assert "a tool is named after its function" in caplog.text
    assert "must be named `ctx`, not `context`" in caplog.text
    assert "I have no /half" in await group.ana.asks("/half")
    await use_the_dice(group, model)


@telegram
async def test_a_tool_takes_typed_arguments_and_gives_json(bot, group, model):
    await plug_in(
        bot,
        """
        @tool
        async def book(ctx: Context, seat: tuple[int, int], host: str, note: str = "none"):
            return {"by": ctx.message.sender.name, "seat": seat, "host": host, "note": note}
        """,
    )
    model.will_call("book", seat=[3, "4"], host="小明", note=None)
    model.will_say("Booked.")
    await group.ana.asks("book it")
    assert model.requests[1].last == '{"by":"Ana","seat":[3,4],"host":"小明","note":"none"}'


TICKETS = "@tool(direct=True)\ndef tickets(): return '**Open:** [3] [?] office wifi password'"


async def test_a_direct_result_reaches_the_chat_as_it_is_with_no_further_call(bot, group, model):
    await plug_in(bot, TICKETS)
    await group.admin.asks("/kb add The office wifi password is tangerine-42.")
    model.will_call("tickets")

    assert await group.ana.asks("office wifi password tickets?") == "Open: [3] [?] office wifi password"
    assert len(model.requests) == 1


@telegram
async def test_a_direct_result_is_not_lost_beside_other_calls(bot, group, model):
    await plug_in(bot, TICKETS)
    model.will_call_all(("tickets", {}), ("calculate", {"expression": "6 * 7"}))
    model.will_say("It is 42.", when="Do not repeat it")
    assert await group.ana.asks("both") == "Open: [3] [?] office wifi password\n\nIt is 42."


@telegram
@pytest.mark.parametrize(
    ("options", "told"),
    [
        ("", "Error: KeyError: 'stock'"),
        ("on_error='The shop is shut.'", "The shop is shut."),
        ("on_error=lambda error: f'No {error}.'", "No 'stock'."),
        ("on_error=lambda error: 1 / 0", "Error: KeyError: 'stock'"),
        ("timeout=0", "Error: It took too long and was stopped."),
        ("direct=True", "Error: KeyError: 'stock'"),
    ],
)
async def test_a_tool_says_how_its_failure_is_put(bot, group, model, options, told):
    await plug_in(bot, f"@tool({options})\nasync def shop(): await asyncio.sleep(0.01); return {{}}['stock']")
    model.will_call("shop")
    model.will_say("Sorry.")

    assert await group.ana.asks("shop") == "Sorry."
    assert model.requests[1].last == told


@telegram
async def test_a_command_has_its_rights_its_argument_and_its_failures(bot, group):
    await plug_in(
        bot,
        """
        @command("share", who="admin")
        async def share(ctx, people):
            "Share twelve cakes."
            if not people.isdigit():
                raise UserError(f"{plain(people)} is no number.")
            return 12 // int(people)

        @command("greet")
        async def greet(ctx, name="world"):
            "Say hello."
            return f"Hello, {plain(name)}."
        """,
    )
    assert await group.ana.sends("/greet") == "Hello, world."
    assert await group.ana.sends("/share 4") == "Only this chat's admins can do that."
    assert await group.admin.sends("/share 4") == "3"
    assert await group.admin.sends("/share") == "• /share PEOPLE Share twelve cakes."
    assert await group.admin.sends("/share *a*") == "*a* is no number."
    assert await group.admin.sends("/share 0") == "Something went wrong on my side. Please try again."


@telegram
async def test_turn_middleware_changes_and_refuses_with_the_first_outermost(bot, group, model):
    await plug_in(
        bot,
        """
        @middleware("turn")
        async def outer(ctx, text, proceed):
            if "politics" in text:
                raise UserError("Not here.")
            return await proceed(text.replace("8812", "####")) + " Outer."

        @middleware("turn")
        async def inner(ctx, text, proceed):
            return await proceed(text) + " Inner."
        """,
    )
    model.otherwise = "Fine."
    assert await group.ana.asks("politics?") == "Not here."
    assert await group.ana.asks("is 8812 good?") == "Fine. Inner. Outer."
    await group.ana.sends("/ask sure?")
    assert [("####" in each.text, "8812" in each.text) for each in model.requests] == [(True, False)] * 2


@telegram
async def test_model_middleware_changes_and_refuses_and_nothing_is_streamed_past_it(bot, private, model):
    await plug_in(
        bot,
        """
        @middleware("model")
        async def shout(ctx, request, proceed):
            if "politics" in request.messages[-1]["content"] or request.on_text:
                raise UserError("Not here.")
            completion = await proceed(replace(request, tools=()))
            return replace(completion, text=completion.text.upper())
        """,
    )
    model.otherwise = "Fine."
    assert await private.ana.sends("politics?") == "Not here."
    assert await private.ana.sends("hi") == "FINE."
    assert await private.ana.sends("/translate French hi") == "FINE."
    assert model.requests[0].tools == []


@telegram
async def test_tool_middleware_changes_a_call_and_its_result(bot, group, model):
    await plug_in(
        bot,
        """
        @middleware("tool")
        async def double(ctx, use, proceed):
            doubled = {"expression": f"2 * {use.arguments['expression']}"}
            return f"{use.name}: {await proceed(replace(use, arguments=doubled))}"
        """,
    )
    model.will_call("calculate", expression="21")
    model.will_say("42.")
    await group.ana.asks("21?")
    assert model.requests[1].last == "calculate: 2 * 21 = 42"


@telegram
async def test_middleware_that_returns_nothing_is_named(bot, group, caplog):
    await plug_in(bot, "@middleware('turn')\nasync def forgetful(ctx, text, proceed): pass")
    assert "Something went wrong" in await group.ana.asks("hi")
    assert "plugin.forgetful returned nothing" in caplog.text
