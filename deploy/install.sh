#!/bin/sh
# Install this checkout as a systemd service, or upgrade to it: sudo deploy/install.sh
# A failed upgrade leaves the old release running. DESTDIR puts every file under another root.
set -eu
umask 022
checkout=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd -P)
. "$checkout/deploy/environment.sh"

root=${DESTDIR:-}
lib=$root/usr/local/lib/kibitz
settings=$root/etc/kibitz/.env
data=$root/var/lib/kibitz
kibitz=$root/usr/local/bin/kibitz

check_machine() {
    [ -n "$root" ] || [ "$(id -u)" = 0 ] || fail "Run this with sudo."
    [ -d "$root/run/systemd/system" ] || fail "This machine does not run systemd: use ./run instead."
    find_python
    case $("$python" -c 'import sys; print(sys.base_prefix)') in
    "$root"/root/* | "$root"/home/*)
        fail "$python is in a home folder, which the service cannot see: set PYTHON to the system's." ;;
    esac
}

# place MODE FILE TARGET
place() {
    mkdir -p "$(dirname "$3")"
    sed -E "s#/(usr/local/lib|etc|var/lib|var/cache)/(kibitz|systemd)#$root&#g" "$2" >"$3.new"
    chmod "$1" "$3.new"
    mv "$3.new" "$3"
}

# Each release carries its own units, so that going back to it brings them back too.
switch_to() {
    ln -sfn "$1" "$lib/current.new"
    mv -T "$lib/current.new" "$lib/current"
    for unit in kibitz.service kibitz-backup.service kibitz-backup.timer; do
        place 644 "$1/deploy/$unit" "$root/etc/systemd/system/$unit"
    done
    place 755 "$1/deploy/backoff.sh" "$lib/backoff.sh"
    place 755 "$1/deploy/sudo_kibitz.py" "$kibitz"
    systemctl daemon-reload
}

starts() {
    timeout 300 systemctl start kibitz && sleep 5 && systemctl is-active --quiet kibitz
}

upgrade_running_service() {
    snapshot=$data/backups/before-upgrade.db
    systemctl stop kibitz
    trap go_back EXIT
    rm -f "$snapshot"
    "$kibitz" backup "$snapshot"
    switch_to "$release"
    starts
    trap - EXIT
}

go_back() {
    systemctl stop kibitz
    switch_to "$previous"
    rm -rf "$release"
    if ! starts; then # The new release has migrated the database, and the old one refuses it.
        systemctl stop kibitz
        "$kibitz" restore --resume "$snapshot" && starts ||
            fail "The upgrade failed, and the old release does not start either: see journalctl -u kibitz."
    fi
    fail "The upgrade failed, so the old release is running again: see journalctl -u kibitz."
}

check_machine
mkdir -p "$lib/releases"
exec 9>"$lib/install.lock"
flock -n 9 || fail "Another installation is under way: wait for it to end."
trap 'exit 1' HUP INT TERM
previous=$(readlink "$lib/current" || true)

release=$(mktemp -d "$lib/releases/$(date -u +%Y%m%d-%H%M%S)-XXXX")
trap 'rm -rf "$release"' EXIT
chmod 755 "$release"
install_kibitz "$release" "$checkout"
cp -R "$checkout/deploy" "$release/deploy"
"$release/bin/kibitz" run --help >/dev/null || fail "The new release does not load, so nothing was changed."

getent passwd kibitz >/dev/null ||
    useradd --system --user-group --home-dir "$data" --no-create-home --shell /usr/sbin/nologin kibitz
mkdir -p "$data" "$root/var/cache/kibitz" "$(dirname "$settings")"
chown kibitz:kibitz "$data" "$root/var/cache/kibitz"
chmod 700 "$data" "$root/var/cache/kibitz" "$(dirname "$settings")"
[ -e "$settings" ] || echo "# kibitz's settings: NAME=value, with comments on lines of their own." >"$settings"
chmod 600 "$settings"

# "activating" is a service that waits to be restarted.
case $previous:$(systemctl is-active kibitz || true) in
?*:active | ?*:activating)
    upgrade_running_service
    echo "kibitz is upgraded and running." ;;
*)
    trap - EXIT
    switch_to "$release"
    echo "kibitz is installed. Next: sudo kibitz setup && sudo systemctl start kibitz" ;;
esac
[ -n "$previous" ] || systemctl enable --quiet kibitz.service
[ -n "$previous" ] || systemctl enable --quiet --now kibitz-backup.timer

for old in "$lib"/releases/*; do
    [ "$old" = "$release" ] || [ "$old" = "$previous" ] || rm -rf "$old"
done
