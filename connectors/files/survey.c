#include "connectors/files/survey.h"
#include "connectors/files/survey_fields.h"
#include <stdlib.h>

status survey_open(survey **out, const file_hints *hints, error_info *err)
{
    survey *s = *out = calloc(1, sizeof *s);
    if (s == NULL)
        return error_no_memory(err);
    s->hints = hints;
    return file_dates_open(&s->dates, &s->memory, hints->date_format, hints->time_zone, err);
}

void survey_close(survey *s)
{
    if (s == NULL)
        return;
    intern_free(&s->names);
    buffer_free(&s->path);
    buffer_free(&s->scratch);
    arena_free(&s->memory);
    free(s);
}

const intern_table *survey_names(const survey *s)
{
    return &s->names;
}

const char *survey_respell(const survey *s, const char *name)
{
    const survey_field *field = survey_field_of_hint(s, &(field_hint){name, FIELD_OBJECT});
    return field ? survey_field_name(field) : name;
}

void survey_start_row(survey *s, file_place place)
{
    s->place = place;
}
