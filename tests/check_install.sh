#!/usr/bin/env bash
# Installs the last commit as a user would, with no extras, and uses it far from the checkout.
set -euo pipefail
checkout="$(cd "$(dirname "$0")/.." && pwd)"
scratch="$(mktemp -d)"
trap 'chmod -R u+w "$scratch"; rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv env
env/bin/pip wheel --quiet --no-deps --wheel-dir wheels "git+file://$checkout"
env/bin/pip install --quiet --no-compile -c "$checkout/constraints.txt" wheels/*.whl
chmod -R a-w env

# Root ignores write permission unless it gives up that capability.
as_user=()
if [ "$(id -u)" = 0 ]; then as_user=(setpriv --bounding-set=-dac_override --inh-caps=-dac_override); fi
run() { HOME="$scratch/home" XDG_CACHE_HOME="$scratch/home/.cache" "${as_user[@]}" "$@"; }
if run touch env/probe 2>/dev/null; then echo "the install is not read-only" >&2; exit 1; fi

# A researcher's own modules, with the names that this project uses inside its checkout.
mkdir -p home work/experiments
cd work
echo 'raise SystemExit("the wrong matchers was imported")' > matchers.py
echo 'not: [an experiment' > experiments/quick.yaml
export PYTHONPATH="$PWD"

run ../env/bin/radiosim bench quick -o results
grep -q bayes results/results.csv
test -s results/report.html
for kind in plan scenario experiment matcher; do run ../env/bin/radiosim new "$kind"; done

# Whatever is tracked in these folders must be in the wheel.
packages="$(echo ../env/lib/python*/site-packages)"
git -C "$checkout" ls-tree -r --name-only HEAD radiosim matchers floorplans experiments |
  sed -E 's,^matchers/,radiosim_matchers/,; s,^(floorplans|experiments)/,radiosim/&,' |
  while read -r file; do test -f "$packages/$file" || { echo "not installed: $file" >&2; exit 1; }; done
test ! -e "$packages/matchers"
test ! -e "$packages/experiments"
echo "the installed package works"
