#!/bin/bash
# recipe.sh NAME: runs the block of docs/recipes.md that is marked recipe=NAME.
set -euo pipefail
commands=$(awk -v mark="recipe=$1" '/^```/ { inside = $2 == mark; next } inside' "$(dirname "$0")/../docs/recipes.md")
[[ $commands ]]
bash -ec "$commands"
