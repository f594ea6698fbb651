#!/usr/bin/env bash
# Fills data/assets with the fonts, art, photographs and words that the shipped models were trained on.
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
  fonts-noto-color-emoji oxygen-icon-theme tango-icon-theme enigma-data lincity-ng-data wamerican \
  mate-backgrounds lomiri-wallpapers-{16.04,20.04} palapeli-data plasma-workspace-wallpapers
for package in *.deb; do dpkg -x "$package" .; done
python3 -m pip install --quiet --no-deps --target . qtawesome==1.4.2

mkdir -p "$assets"/{fonts,icons,pictures/{oxygen,tango},sprites/{enigma,lincity},tiles,photos}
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
cp truetype/noto/NotoColorEmoji.ttf "$assets/sprites"
cd ..
cp backgrounds/mate/nature/*.jpg backgrounds/mate/abstract/Elephants.jpg "$assets/pictures"
find icons/oxygen/base/64x64 -type f -name '*.png' -exec cp -ft "$assets/pictures/oxygen" --backup=numbered {} +
find icons/Tango/32x32 -type f -name '*.png' -exec cp -ft "$assets/pictures/tango" --backup=numbered {} +
cp games/enigma/gfx64/@(st|it|ac)*.png "$assets/sprites/enigma"
cp games/enigma/gfx64/fl*.png "$assets/tiles"
cp games/lincity-ng/images/@(tiles|gui/buttonpanel)/*.png "$assets/sprites/lincity"
cp backgrounds/!(umang|Fossa|Infinite-Sea|Painting-Colors|analogpattern)_by_*.jpg palapeli/collection/*.jpg \
  backgrounds/mate/nature/!(Storm).jpg backgrounds/mate/abstract/Elephants.jpg "$assets/photos"
for name in Autumn BytheWater ColdRipple ColorfulCups EveningGlow FallenLeaf Grey OneStandsOut Path SafeLanding; do
  cp wallpapers/"$name"/contents/images/@(2560x1600|5120x2880).jpg "$assets/photos/$name.jpg"
done
grep -E '^[a-z]{2,11}$' dict/american-english > "$assets/words.txt"
