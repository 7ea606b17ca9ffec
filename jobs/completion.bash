# Completes meshpipe's command line.
# shellcheck shell=bash

_meshpipe() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  case $COMP_CWORD:${COMP_WORDS[1]}:$word in
    *:generate:-*) choices='--vertices --noise --seed --shuffle --soup' ;;
    *:check:-*) choices='--set --ranks' ;;
    *:info:-*) choices='--set --json' ;;
    *:init:-*) choices='--set' ;;
    *:-*) choices='--set --resume --quiet --help --version' ;;
    1:*) choices='check convert generate help info init' ;;
    2:generate:*) choices='terrain torus tets hexes' ;;
    2:help:*) choices="input output run generate reference $("$1" help | sed -n '/^Stages/,$s/^  \([a-z_]*\) .*/\1/p')" ;;
    *) choices= ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
  if [[ $word != -* && ($COMP_CWORD == 1 || -z $choices) ]]; then
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
  fi
}
complete -o filenames -F _meshpipe meshpipe
