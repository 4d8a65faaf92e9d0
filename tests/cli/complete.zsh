# Types each line and a Tab into an interactive zsh, and prints what the line became.
# Usage: zsh complete.zsh FOLDER_WITH__kdbg LINE...
zmodload zsh/zpty
export COMPLETIONS=$1
shift
zpty shell zsh -f -i
zpty -w shell 'fpath=($COMPLETIONS $fpath); autoload compinit; compinit -u -D'
zpty -w shell 'show() { print -r -- $BUFFER >>completed; BUFFER=; print -r -- shown$((6 * 7)) }'
zpty -w shell 'zle -N show; bindkey -e; bindkey "^T" show; print ready$((6 * 7))'
zpty -r shell seen '*ready42*'
for line; do
    zpty -w -n shell $line$'\t\C-t'
    zpty -r shell seen '*shown42*'
done
zpty -d shell
cat completed
