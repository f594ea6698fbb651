#!/bin/sh
# Installs the Debian packages that the browser, desktop and Airtest tests need. Elsewhere those tests are skipped.
set -eu
packages="chromium chromium-driver xvfb x11-xserver-utils libxcb-randr0 libxcb-shm0 libxcb-xfixes0 scrot libgl1 libglib2.0-0 fonts-dejavu-core fonts-liberation fonts-wqy-microhei"
command -v node >/dev/null || packages="$packages nodejs"

if ! grep -qs '^ID=debian' /etc/os-release; then
  echo "Not Debian: tests that lack their program will be skipped. They use: $packages"
elif ! dpkg -s $packages >/dev/null 2>&1; then
  [ "$(id -u)" = 0 ] && as_root="" || as_root=sudo
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages >/dev/null
fi
