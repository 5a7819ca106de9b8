#include "query/parse/field_names.h"
#include "query/parse/lexer.h"

bool query_string_next_field(slice *out, slice text, size_t *at)
{
    for (lexeme word; (word = lexeme_read(text, *at)).kind != LEX_END && word.kind != LEX_BAD;) {
        *at = word.end;
        const lexeme colon = lexeme_read(text, *at);
        if (word.kind != LEX_WORD || colon.kind != LEX_COLON)
            continue;
        if (slice_is(word.text, "_exists_") && (word = lexeme_read(text, colon.end)).kind != LEX_WORD)
            continue;
        *out = word.text;
        *at = word.end;
        return true;
    }
    return false;
}

void query_string_escape(buffer *out, slice name)
{
    for (size_t i = 0; i < name.size; i++) {
        if (strchr(" +-!():^[]\"{}~*?\\/", name.data[i]) != NULL)
            buffer_add_u8(out, '\\');
        buffer_add_u8(out, name.data[i]);
    }
}

void query_string_unescape(buffer *out, slice written)
{
    for (size_t i = 0; i < written.size; i++) {
        i += written.data[i] == '\\' && i + 1 < written.size;
        buffer_add_u8(out, written.data[i]);
    }
}
