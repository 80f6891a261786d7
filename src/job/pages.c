#include "job/pages.h"

/* A page that is the whole of its channel gets the same findings alone. Sharing would hold a histogram for each such
 * page, and there may be thousands, since tifffile by default writes the frames of an array as channels. */
static bool page_shares_findings(const Pages *pages, const Reader *reader) {
    return pages->sharing && !reader->metadata.stack.is_whole_channel;
}

static bool lower_page(Pages *pages, const Reader *reader, Chain *chain, Error *error) {
    if (!job_lower(pages->job, &reader->shape, &reader->metadata, chain, error)) return false;
    if (!page_shares_findings(pages, reader)) return true;
    chain->shared = &pages->shared;
    chain->channel = reader->metadata.stack.channel;
    return recipe_restart(chain, error);
}

bool pages_lower(Pages *pages, Chain *chain, Error *error) {
    return lower_page(pages, pages->document->reader, chain, error);
}

/* The channels that one round measures. */
typedef struct {
    int64_t first, count;
    int64_t next; /* the lowest of the later ones that the file has, or INT64_MAX */
} ChannelRange;

static bool measure_page(Pages *pages, const Document *document, ChannelRange *channels, Error *error) {
    int channel = document->reader->metadata.stack.channel;
    if (!page_shares_findings(pages, document->reader) || channel < channels->first) return true;
    if (channel >= channels->first + channels->count) {
        channels->next = min64(channels->next, channel);
        return true;
    }
    Chain chain;
    bool ok = lower_page(pages, document->reader, &chain, error);
    if (ok) {
        PageRun run;
        ok = page_begin(&run, (PageInput){.document = document}, &chain, &pages->workers, NULL, error);
        page_end(&run);
    }
    chain_free(&chain);
    return ok;
}

static bool measure_channels(Pages *pages, int step, ChannelRange *channels, Error *error) {
    Document copy;
    shared_findings_begin_round(&pages->shared, step);
    bool ok = document_reopen_at_start(&copy, pages->document, &pages->document->options, error);
    for (bool more = true; ok && more;)
        ok = measure_page(pages, &copy, channels, error) && document_next(&copy, &more, error);
    document_close(&copy);
    return ok && shared_findings_end_round(&pages->shared, error);
}

/* A round takes as many channels as fit in a quarter of the file's share of the budget. It decodes only their pages. */
static bool measure_file(Pages *pages, int step, Error *error) {
    enum { FEWEST_CHANNELS = 8 };
    const Resources *resources = &pages->workers.dispatcher->resources;
    int64_t open_files = min64(pool_size(resources->pool), (int64_t)pages->job->queue->total);
    int64_t room = budget_size(resources->budget) / 4 / open_files;
    for (int64_t first = 0; first < INT64_MAX;) {
        ChannelRange channels = {first, max64(room / ROUND_BYTES_A_CHANNEL, FEWEST_CHANNELS), INT64_MAX};
        if (!measure_channels(pages, step, &channels, error)) return false;
        first = channels.next;
    }
    return true;
}

/* A file of one page would be read twice for nothing. */
static bool has_second_page(const Document *document, bool *found, Error *error) {
    Document copy;
    bool ok =
        document_reopen_at_start(&copy, document, &document->options, error) && document_next(&copy, found, error);
    document_close(&copy);
    return ok;
}

bool pages_open(Pages *pages, const Job *job, Document *document, const Workers *workers, Error *error) {
    *pages = (Pages){.job = job, .document = document, .workers = *workers};
    if (!job_shares_findings(job, &document->reader->metadata)) return true;
    if (!has_second_page(document, &pages->sharing, error)) return false;
    const Request *request = job->queue->request;
    for (int step = 0; pages->sharing && step < request->recipe.count; step++)
        if ((request->traits.shareable_steps >> step & 1) && !measure_file(pages, step, error)) return false;
    return true;
}

void pages_close(Pages *pages) {
    shared_findings_free(&pages->shared);
}
