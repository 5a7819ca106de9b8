#include "connectors/monitor/exposition.h"

static void add_header(buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

void exposition_family(buffer *out, const char *name, const char *help)
{
    add_header(out, name, strcmp(strrchr(name, '_'), "_total") == 0 ? "counter" : "gauge", help);
}

void exposition_histogram(buffer *out, const char *name, const char *help)
{
    add_header(out, name, "histogram", help);
}

static void add_label(buffer *out, const exposition_label *label)
{
    buffer_printf(out, "%s=\"", label->name);
    for (const char *at = label->value; *at != '\0'; at++) {
        if (*at == '"' || *at == '\\' || *at == '\n')
            buffer_add_u8(out, '\\');
        buffer_add_u8(out, *at == '\n' ? 'n' : (uint8_t)*at);
    }
    buffer_add_u8(out, '"');
}

void exposition_sample(buffer *out, const char *name, const exposition_label *labels, double value)
{
    buffer_add_string(out, name);
    for (const exposition_label *label = labels; label != NULL && label->name != NULL; label++) {
        buffer_add_u8(out, label == labels ? '{' : ',');
        add_label(out, label);
    }
    buffer_printf(out, "%s %.16g\n", labels != NULL ? "}" : "", value);
}

void exposition_single(buffer *out, const char *name, const char *help, double value)
{
    exposition_family(out, name, help);
    exposition_sample(out, name, NULL, value);
}
