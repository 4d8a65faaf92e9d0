#compdef kdbg
# Zsh completion for kdbg. Commands and options come from --help, so they are never out of date.

local separator=${words[(i)--]} program=${${(Q)words[1]}/#\~\//$HOME/}
if (( separator < CURRENT )); then
    shift $separator words
    (( CURRENT -= separator ))
    _normal
elif compset -P '--*='; then
    _files
elif [[ $PREFIX == -* ]]; then
    compadd -- ${(f)"$($program ${words[2,CURRENT > 2 ? 2 : 1]} --help 2>/dev/null |
        sed -n 's/^ \{2,10\}\(-[a-z], *\)\{0,1\}\(--[a-z][a-z-]*\).*/\2/p')"}
elif (( CURRENT == 2 )); then
    compadd -- ${(f)"$($program --help 2>/dev/null | sed -n '/^SUBCOMMANDS/,$s/^  \([a-z][a-z-]*\) .*/\1/p')"}
else
    _files
fi
