# Bash completion for kdbg. Commands and options come from --help, so they are never out of date.

_kdbg() {
    local current=${COMP_WORDS[COMP_CWORD]} program=${1/#\~\//$HOME/} words index
    COMPREPLY=()
    for ((index = 2; index < COMP_CWORD; index++)); do
        # What follows is the user's own command.
        if [ "${COMP_WORDS[index]}" = -- ]; then
            ((index + 1 < COMP_CWORD)) || mapfile -t COMPREPLY < <(compgen -c -- "$current")
            return
        fi
    done
    if ((COMP_CWORD == 1)) && [[ $current != -* ]]; then
        words=$("$program" --help 2>/dev/null | sed -n '/^SUBCOMMANDS/,$s/^  \([a-z][a-z-]*\) .*/\1/p')
    elif [[ $current == -* ]]; then
        words=$("$program" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null |
            sed -n 's/^ \{2,10\}\(-[a-z], *\)\{0,1\}\(--[a-z][a-z-]*\).*/\2/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$current")
}

complete -o default -F _kdbg kdbg
