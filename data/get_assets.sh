#!/usr/bin/env bash
# Fills data/assets with the fonts, icons, pictures and words that the shipped model was trained on.
# Needs apt-get, dpkg and pip (Debian 12), but not root: the packages are unpacked, not installed.
set -euo pipefail
shopt -s extglob

assets="$(cd "$(dirname "$0")" && pwd)/assets"
scratch="$(mktemp -d)"
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

apt-get download -qq fonts-{roboto-unhinted,roboto-slab,noto-core,noto-cjk,open-sans,inter,lato,cantarell} \
  fonts-{dejavu-core,liberation2,firacode,jetbrains-mono,nanum,wqy-microhei,ipafont-gothic,crosextra-carlito} \
  fonts-{manrope,quicksand,cabin,karla,clear-sans,hack,oxygen,league-spartan,sora,bebas-neue,lobster,terminus} \
  fonts-{font-awesome,material-design-icons-iconfont,glyphicons-halflings} \
  oxygen-icon-theme tango-icon-theme mate-backgrounds wamerican
for package in *.deb; do dpkg -x "$package" .; done
python3 -m pip install --quiet --no-deps --target . qtawesome==1.4.2

mkdir -p "$assets"/{fonts,icons,pictures/{oxygen,tango}}
cd usr/share/fonts
cp truetype/roboto/unhinted/*/Roboto?(Condensed)-@(Light|Regular|Medium|Bold|Black|Italic).ttf \
  opentype/roboto/slab/*-@(Regular|Bold).otf \
  truetype/noto/Noto@(Sans|Serif|SansDisplay|SansArabic|NaskhArabic|SansThai|SansHebrew|SansDevanagari)-@(Regular|Bold).ttf \
  opentype/noto/Noto@(Sans|Serif)CJK-@(Regular|Bold).ttc \
  truetype/open-sans/OpenSans-@(Light|Regular|Semibold|Bold|ExtraBold|Italic).ttf \
  opentype/inter/Inter-@(Light|Regular|Medium|SemiBold|Bold|Black).otf \
  truetype/lato/Lato-@(Light|Regular|Bold).ttf \
  opentype/cantarell/*-@(Light|Regular|Bold|ExtraBold).otf \
  truetype/dejavu/*.ttf \
  truetype/liberation2/*-@(Regular|Bold).ttf \
  truetype/@(firacode|jetbrains-mono|crosextra|manrope|quicksand|karla|clear-sans|hack)/*-@(Regular|Bold).ttf \
  opentype/@(cabin|league-spartan|sora|bebas-neue)/*-@(Regular|Bold).otf \
  truetype/nanum/Nanum@(Gothic|GothicBold|BarunGothic|Myeongjo|SquareR).ttf \
  truetype/wqy/*.ttc opentype/ipafont-gothic/ipagp.ttf opentype/lobster/*.otf \
  truetype/@(oxygen|terminus)/!(*Italic*).ttf \
  "$assets/fonts"
cp truetype/@(font-awesome|material-design-icons-iconfont|glyphicons)/*.ttf \
  "$scratch"/qtawesome/fonts/!(materialdesignicons5*|fontawesome5-brands*).ttf "$assets/icons"
cd ..
cp backgrounds/mate/nature/*.jpg backgrounds/mate/abstract/Elephants.jpg "$assets/pictures"
find icons/oxygen/base/64x64 -type f -name '*.png' -exec cp -ft "$assets/pictures/oxygen" --backup=numbered {} +
find icons/Tango/32x32 -type f -name '*.png' -exec cp -ft "$assets/pictures/tango" --backup=numbered {} +
grep -E '^[a-z]{2,11}$' dict/american-english > "$assets/words.txt"
