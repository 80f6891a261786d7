#include "pipeline/document.h"

#include <unistd.h>

#include "base/spool.h"
#include "plan/naming.h"

static bool open_reader(Document *document, Error *error) {
    document->reader = reader_open(&document->input, &document->options, error);
    return document->reader != NULL;
}

bool document_open(Document *document, const char *path, const ReadOptions *options, bool rereadable, Error *error) {
    *document = (Document){.options = *options};
    document->fd = name_is_stdin(path) ? STDIN_FILENO : input_open_file(path);
    if (document->fd < 0) return FAIL_ERRNO(error, "cannot open");
    return input_from_fd(&document->input, document->fd, error) &&
           (!rereadable || input_spool(&document->input, error)) && open_reader(document, error);
}

bool document_open_input(Document *document, Input input, const ReadOptions *options, Error *error) {
    *document = (Document){.input = input, .options = *options};
    return open_reader(document, error);
}

bool document_reopen_at_start(Document *copy, const Document *document, const ReadOptions *options, Error *error) {
    const Input *input = &document->input;
    Input same_bytes = {.fd = input->fd, .size = input->size, .start = input->start, .memory = input->memory};
    return document_open_input(copy, same_bytes, options, error);
}

bool document_advance(Document *document, int64_t page, Error *error) {
    bool found = true;
    while (found && document->page < page)
        if (!document_next(document, &found, error)) return false;
    return found || FAIL(error, "the file changed while it was read");
}

bool document_reopen(Document *copy, const Document *document, const ReadOptions *options, Error *error) {
    return document_reopen_at_start(copy, document, options, error) && document_advance(copy, document->page, error);
}

bool document_next(Document *document, bool *found, Error *error) {
    document->page++;
    return reader_next(document->reader, found, error);
}

bool document_load(const Document *document, Buffer *buffer, Band *pixels, Error *error) {
    const Shape *shape = &document->reader->shape;
    return buffer_band(buffer, shape, all_rows(shape), pixels, error) && reader_rows(document->reader, pixels, error);
}

void document_close(Document *document) {
    reader_close(document->reader);
    input_close(&document->input);
    if (document->fd > STDIN_FILENO) close(document->fd);
    *document = (Document){0};
}
