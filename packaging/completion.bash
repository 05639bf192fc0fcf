# Bash completion for agent-guard.  It reads the command's own help.

_agent_guard() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3
    local name typed help choices='' words=()

    for name in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        [[ $name == --json ]] || words+=("$name")
    done
    typed=${words[*]:+${words[*]} }

    while read -r name; do
        if [[ $typed == "$name "* ]]; then
            # shellcheck disable=SC2086  # a name may have two words
            help=$("$program" $name --help 2>/dev/null)
            break
        elif [[ $name == "$typed"* ]]; then
            name=${name#"$typed"}
            choices+=" ${name%% *}"
        fi
    done < <("$program" --help 2>/dev/null \
        | sed -n 's/^  \([a-z][a-z-]*\( [a-z][a-z-]*\)\?\)  .*/\1/p')

    if [[ ! ${help-} ]]; then
        [[ $typed || $word != -* ]] || choices='--help --json --version'

    elif [[ $previous == --* && $help =~ $'\n  '"$previous"\ ([^ ]+) ]]; then
        case ${BASH_REMATCH[1]} in
            *FILE*) compopt -o default 2>/dev/null ;;
            DIR) compopt -o dirnames 2>/dev/null ;;
        esac

    elif [[ $word == -* ]]; then
        choices=$(sed -n 's/^  \(--[a-z0-9-]*\) .*/\1/p' <<<"$help")

    elif choices=$(grep -oE '(\[|\| )[a-z_]+' <<<"${help%%$'\n\n'*}" | tr -d '[| '); [[ $choices ]]; then
        # A command with verbs takes one, and no file.
        for name in $choices; do
            [[ " $typed" != *" $name "* ]] || choices=''
        done

    else
        compopt -o default 2>/dev/null
    fi

    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -F _agent_guard agent-guard
