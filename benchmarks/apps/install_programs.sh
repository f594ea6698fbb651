#!/bin/sh
# Installs, on Debian, the programs, themes and fonts that the cases are captured from.
set -eu
[ "$(id -u)" = 0 ] && as_root="" || as_root=sudo
command -v npm >/dev/null && npm="" || npm=npm
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $npm chromium xvfb \
  at-spi2-core dbus python3-gi gir1.2-atspi-2.0 \
  gtk-3-examples galculator geany gnumeric mate-calc xarchiver lxappearance abiword pluma \
  adwaita-icon-theme librsvg2-common arc-theme numix-gtk-theme \
  fonts-cantarell fonts-dejavu-core fonts-liberation fonts-roboto-unhinted fonts-open-sans fonts-noto-core
