#include "connectors/cli/completion.h"
#include <ctype.h>

/* The script's fixed part. A kind is FILE, DIR, TABLE or COMMAND, or else the words to offer, between bars. A table's
 * name is never handed to `compgen -W`, which would expand it. */
static const char SCRIPT[] =
    "_rowbridge_offer() {\n"
    "    local word words=()\n"
    "    case $1 in\n"
    "    FILE | DIR)\n"
    "        compopt -o filenames 2>/dev/null\n"
    "        if [[ $1 == DIR ]]; then word=-d; else word=-f; fi\n"
    "        mapfile -t COMPREPLY < <(compgen \"$word\" -- \"$2\")\n"
    "        return\n"
    "        ;;\n"
    "    TABLE) mapfile -t words < <(\"${COMP_WORDS[0]/#\\~/$HOME}\" tables --names \"${@:3}\" 2>/dev/null) ;;\n"
    "    COMMAND) IFS='|' read -ra words <<<\"$_rowbridge_commands\" ;;\n"
    "    *) IFS='|' read -ra words <<<\"$1\" ;;\n"
    "    esac\n"
    "    for word in \"${words[@]}\"; do\n"
    "        if [[ $word == \"$2\"* ]]; then COMPREPLY+=(\"$(printf %q \"$word\")\"); fi\n"
    "    done\n"
    "}\n"
    "\n"
    "_rowbridge() {\n"
    "    local first='' rest='' kind='' flag='' operands=0 place=() words=() word i\n"
    "    local -A flags=()\n"
    "    COMPREPLY=()\n"
    "    if ((COMP_CWORD == 1)); then\n"
    "        _rowbridge_offer COMMAND \"$2\"\n"
    "        return\n"
    "    fi\n"
    "    _rowbridge_describe \"${COMP_WORDS[1]}\"\n"
    "    # COMP_WORDS is also cut at each = and :, as in a URL, so the line is cut again, at spaces.\n"
    "    read -ra words <<<\"$COMP_LINE\"\n"
    "    for ((i = 2; i < ${#words[@]}; i++)); do\n"
    "        case ${words[i]} in\n"
    "        --data | --url | --config | --ca) word=${words[i + 1]:-} && place+=(\"${words[i]}\" "
    "\"${word/#\\~/$HOME}\") ;;\n"
    "        --data=* | --url=* | --config=* | --ca=*) place+=(\"${words[i]}\") ;;\n"
    "        esac\n"
    "    done\n"
    "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}.\"\n"
    "    for word in \"${words[@]:2:${#words[@]}-3}\"; do\n"
    "        if [[ -n $flag ]]; then\n"
    "            flag=''\n"
    "        elif [[ $word != --* ]]; then\n"
    "            operands=$((operands + 1))\n"
    "        elif [[ -n ${flags[$word]:-} ]]; then\n"
    "            flag=$word\n"
    "        fi\n"
    "    done\n"
    "    word=${words[-1]}\n"
    "    if [[ -n $flag || $word == --*=* ]]; then\n"
    "        kind=${flags[${flag:-${word%%=*}}]:-}\n"
    "    elif [[ $word == -* ]]; then\n"
    "        printf -v kind '%s|' --help \"${!flags[@]}\"\n"
    "    elif ((operands == 0)); then\n"
    "        kind=$first\n"
    "    else\n"
    "        kind=$rest\n"
    "    fi\n"
    "    if [[ $kind != . ]]; then _rowbridge_offer \"$kind\" \"$2\" \"${place[@]}\"; fi\n"
    "}\n"
    "\n"
    "complete -F _rowbridge rowbridge\n";

/* The kind of a flag's value or of an operand, by the way that the help shows it; a dot if nothing can be offered. */
static void add_kind(buffer *out, slice shown)
{
    static const char *const kinds[][2] = {
        {"FILE", "FILE"}, {".json", "FILE"}, {"DIR", "DIR"}, {"TABLE", "TABLE"}, {"COMMAND", "COMMAND"}};
    for (size_t i = 0; shown.size > 0 && i < COUNT_OF(kinds); i++) {
        if (memmem(shown.data, shown.size, kinds[i][0], strlen(kinds[i][0])) != NULL) {
            buffer_add_string(out, kinds[i][1]);
            return;
        }
    }
    buffer_add(out, shown.size > 0 && islower(shown.data[0]) ? shown : SLICE_LITERAL("."));
}

/* "TABLE FILE..." has a first operand and the rest; "create NAME | list" has a choice of first ones. */
static void add_operands(buffer *out, const char *operands)
{
    slice rest = slice_of_string(operands), word;
    slice_cut(&word, &rest, ' ');
    buffer_add_string(out, "        first='");
    add_kind(out, word);
    for (const char *bar = operands; (bar = strstr(bar, " | ")) != NULL; bar++)
        buffer_printf(out, "|%.*s", (int)strcspn(bar + strlen(" | "), " "), bar + strlen(" | "));
    slice_cut(&word, &rest, ' ');
    buffer_add_string(out, "' rest='");
    add_kind(out, word);
    buffer_add_string(out, "'\n");
}

static void add_command(buffer *out, const command *c)
{
    buffer_printf(out, "    %s)\n", c->name);
    add_operands(out, c->operands);
    buffer_add_string(out, "        flags=(");
    const flag_lists all = command_flags(c);
    for (const flag_spec *const *list = all.lists; *list != NULL; list++) {
        for (const flag_spec *spec = *list; spec->name != NULL; spec++) {
            buffer_printf(out, " ['--%s']='", spec->name);
            if (spec->value != NULL)
                add_kind(out, slice_of_string(spec->value));
            buffer_add_u8(out, '\'');
        }
    }
    buffer_add_string(out, " )\n        ;;\n");
}

status completion_print(const command *const *commands, error_info *err)
{
    buffer out = {0};
    buffer_add_string(&out, "# shellcheck shell=bash\n# From `rowbridge completion bash`.\n\n_rowbridge_commands='");
    for (const command *const *c = commands; *c != NULL; c++)
        buffer_printf(&out, "%s%s", c == commands ? "" : "|", (*c)->name);
    buffer_add_string(&out, "'\n\n_rowbridge_describe() {\n    case $1 in\n");
    for (; *commands != NULL; commands++)
        add_command(&out, *commands);
    buffer_printf(&out, "    esac\n}\n\n%s", SCRIPT);
    return display_buffer(&out, err);
}
