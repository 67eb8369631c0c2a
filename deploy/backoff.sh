#!/bin/sh
# Wait longer before each restart in a row; systemd can do that itself only from version 254.
# Discord resets a token after 1,000 connections in a day, which is one every 87 seconds.
set -eu
next=$RUNTIME_DIRECTORY/pause

if [ "$1" = stopped ]; then
    [ "$SERVICE_RESULT" != success ] || rm -f "$next"
    exit
fi

pause=0
# A run that lasted half an hour ends the row.
[ -z "$(find "$next" -mmin -30 2>/dev/null)" ] || pause=$(cat "$next")
echo $((pause < 30 ? pause * 4 + 1 : 120)) >"$next"
if [ "$pause" -gt 0 ]; then
    echo "starting again in $pause s"
    sleep "$pause"
fi
