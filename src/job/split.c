/* The job's document finds the pages in order. A TIFF's are done by idle threads, each with another reader; those of
 * other files one after another. */
#include "job/split.h"

#include "base/ordered.h"
#include "job/result.h"
#include "job/verify.h"
#include "job/write_page.h"

typedef struct {
    Job *job;
    PageWatch *watch;
    Pages pages;     /* of the job's document */
    PageLog earlier; /* the pages that an earlier attempt has done */
    bool in_parallel;
    int threads;
    atomic_bool is_stopping;
    bool has_left_pages;
} Split;

/* What one thread holds. */
typedef struct {
    SplitPage page;
    int64_t index;
    bool was_done;
    Document own;
    Document reference; /* for --verify */
} PageSlot;

/* Enough for the file's last page, so that the names sort as the pages do. */
void split_choose_digits(Job *whole, const Reader *reader) {
    int64_t last_page = reader ? reader->number + reader_pages_left(reader, INT64_MAX) : 1;
    int digits = 0;
    for (int64_t rest = last_page; rest; rest /= 10) digits++;
    whole->pages.digits = (int)max64(digits, FEWEST_PAGE_DIGITS);
}

bool split_page_begin(SplitPage *page, const Job *whole, int64_t number, Error *error) {
    page->number = number;
    page->job = (Job){.queue = whole->queue,
                      .input = whole->input,
                      .input_status = whole->input_status,
                      .output = page->name,
                      .format = whole->format,
                      .limits = whole->limits};
    if (!name_with_number(whole->output, number, whole->pages.digits, page->name, error)) return false;
    OutputRules rules = queue_output_rules(whole->queue);
    bool listed = plan_entry(rules.plan, whole->index)->output_listed;
    page->status = target_clear(&rules, page->name, listed, &page->job.clearance, error);
    return page->status != STATUS_FAILED;
}

bool split_page_note(Job *whole, const SplitPage *page, Error *error) {
    timings_add(&whole->timings, &page->job.timings);
    remarks_merge(&whole->remarks, &page->job.remarks);
    if (page->status == STATUS_SKIPPED) return page_log_add(&whole->pages, page->number, PAGE_SKIPPED, NULL, 0, error);
    if (whole->queue->request->dry_run) return page_log_add(&whole->pages, page->number, PAGE_WRITTEN, NULL, 0, error);
    return page_log_add_all(&whole->pages, &page->job.pages, error);
}

Status split_status(const Job *whole, Error *error) {
    if (page_log_count(&whole->pages, PAGE_WRITTEN)) return STATUS_OK;
    error_set(error, page_log_count(&whole->pages, PAGE_SKIPPED) ? "its outputs exist" : EVERY_PAGE_IS_BLANK);
    return STATUS_SKIPPED;
}

static bool take_page(void *context, void *slot_memory, int64_t index, bool *found, Error *error) {
    Split *split = context;
    PageSlot *slot = slot_memory;
    if (index && !document_next(split->pages.document, found, error)) return false;
    split->has_left_pages = *found && split->is_stopping;
    if (split->has_left_pages) *found = false;
    if (!*found) return true;
    int64_t number = split->pages.document->reader->number;
    slot->index = index;
    slot->was_done = page_log_has(&split->earlier, number);
    page_log_free(&slot->page.job.pages);
    return slot->was_done || split_page_begin(&slot->page, split->job, number, error);
}

/* Brings a thread's own reader of the input to its page. */
static bool reach_page(const Split *split, const PageSlot *slot, bool reference, Document *copy, Error *error) {
    const Document *document = split->pages.document;
    ReadOptions options = document->options;
    options.reference = reference;
    return (copy->reader || document_reopen_at_start(copy, document, &options, error)) &&
           document_advance(copy, slot->index, error);
}

/* Sets `is_written` unless the page is dropped. */
static bool write_file(const Split *split, PageSlot *slot, Output *output, bool *is_written, Error *error) {
    Job *job = &slot->page.job;
    /* The copy borrows the findings that the pages share. */
    Pages pages = split->pages;
    pages.workers.timings = &job->timings;
    if (split->in_parallel) {
        pages.document = &slot->own;
        if (!reach_page(split, slot, false, &slot->own, error)) return false;
    }
    Writer *writer = job_open_writer(job, output, error);
    if (!writer) return false;
    bool ok = write_present_page(job, &pages, writer, error);
    *is_written = writer->pages > 0;
    ok = ok && (!*is_written || writer_finish(writer, error));
    remarks_merge(&job->remarks, &writer->remarks);
    writer_close(writer);
    return ok;
}

static bool verify_if_asked(const Split *split, PageSlot *slot, const Output *file, Error *error) {
    return !split->job->queue->request->verify || (reach_page(split, slot, true, &slot->reference, error) &&
                                                   verify_page(&split->pages, &slot->reference, file, error));
}

static bool work_on_page(void *context, void *slot_memory, Error *error) {
    const Split *split = context;
    PageSlot *slot = slot_memory;
    SplitPage *page = &slot->page;
    if (slot->was_done || page->status == STATUS_SKIPPED || split->job->queue->request->dry_run) return true;
    Result result;
    if (!result_open(&result, &page->job, error)) return false;
    bool is_written = false;
    bool ok = write_file(split, slot, result.output, &is_written, error) &&
              (!is_written || verify_if_asked(split, slot, result.output, error));
    if (!ok || !is_written) {
        result_discard(&result);
        return ok;
    }
    page->status = result_publish_verified(&result, error);
    return page->status != STATUS_FAILED;
}

/* The pages that are under way will be published, so a stop only keeps more from being taken. */
static bool note_page(void *context, void *slot_memory, Error *error) {
    Split *split = context;
    const PageSlot *slot = slot_memory;
    if (slot->was_done) return true;
    if (!split_page_note(split->job, &slot->page, error)) return false;
    Error is_no_failure;
    if (split->in_parallel && !split->is_stopping)
        split->is_stopping =
            !page_watch_allows(split->watch, split->job, slot->index + 1, split->threads, &is_no_failure);
    return true;
}

static void release_page(void *context, void *slot_memory) {
    (void)context;
    PageSlot *slot = slot_memory;
    page_log_free(&slot->page.job.pages);
    document_close(&slot->own);
    document_close(&slot->reference);
}

Status split_pages(Job *job, Document *document, PageWatch *watch, Error *error) {
    static const Ordered STEPS = {sizeof(PageSlot), NULL, take_page, work_on_page, note_page, release_page};
    Pool *pool = job->queue->dispatcher->resources.pool;
    bool dry_run = job->queue->request->dry_run;
    split_choose_digits(job, document->reader);
    Split split = {.job = job,
                   .watch = watch,
                   .pages.document = document,
                   .in_parallel = reader_pages_left(document->reader, 1) > 0 && !dry_run,
                   .threads = 1 + pool_spare(pool)};
    Workers workers = job_workers(job);
    page_log_sort(&job->pages);
    bool ok = page_log_add_all(&split.earlier, &job->pages, error) &&
              (dry_run || pages_open(&split.pages, job, document, &workers, error));
    if (split.in_parallel) split.pages.workers.threads = 1;
    ok = ok && ordered_run(split.in_parallel ? pool : NULL, &STEPS, &split, INT64_MAX, error);
    watch->has_stopped = ok && split.has_left_pages;
    pages_close(&split.pages);
    page_log_free(&split.earlier);
    remarks_merge(&job->remarks, &document->reader->metadata.remarks);
    return ok ? split_status(job, error) : STATUS_FAILED;
}
