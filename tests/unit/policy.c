/* What `--device auto` decides: the policy and the cost table on jobs whose better device is not in doubt, and the
 * estimator on simulated runs, with a clock that only the simulation moves. */
#include "run/policy.h"

#include <math.h>

#include "run/estimator.h"
#include "run/route_costs.h"
#include "tests/unit/check.h"

enum { PHOTO = 1920 * 1080 * 3, GRAY_PHOTO = PHOTO / 3, THUMBNAIL = 256 * 144 * 3, POSTER = 8192 * 8192 * 3 };
enum { A4 = 2480 * 3508 };

static const Route PNG_TO_PNG = {FORMAT_PNG, FORMAT_PNG, true, true, PHOTO, PHOTO, 0, 0};
static const Route PGM_TO_PNG = {FORMAT_PGM, FORMAT_PNG, false, true, GRAY_PHOTO, GRAY_PHOTO, 0, 0};
static const Route PNG_TO_PGM = {FORMAT_PNG, FORMAT_PGM, true, false, GRAY_PHOTO, GRAY_PHOTO, 0, 0};
static const Route PGM_TO_PGM = {FORMAT_PGM, FORMAT_PGM, false, false, GRAY_PHOTO, GRAY_PHOTO, 0, 0};
/* JPEG that only the CPU codes: progressive in, and `--compression small` out. */
static const Route JPEG_TO_JPEG = {FORMAT_JPEG, FORMAT_JPEG, false, false, GRAY_PHOTO, GRAY_PHOTO, 0, 0};
static const Route JPEG_TO_THUMBNAIL = {FORMAT_JPEG, FORMAT_PNG, false, true, PHOTO, THUMBNAIL, 0, 0};
static const Route PNG_TO_THUMBNAIL = {FORMAT_PNG, FORMAT_PNG, true, true, PHOTO, THUMBNAIL, 0, 0};
static const Route POSTER_TO_POSTER = {FORMAT_PNG, FORMAT_PNG, true, true, POSTER, POSTER, 0, 0};
static const Route THREE_PAGES = {FORMAT_TIFF, FORMAT_TIFF, true, true, PHOTO, PHOTO, 2, 0};
static const Route FORTY_PAGES = {FORMAT_TIFF, FORMAT_TIFF, true, true, PHOTO, PHOTO, 39, 0};
static const Route POSTER_TO_TIFF = {FORMAT_PNG, FORMAT_TIFF, true, false, POSTER, POSTER, 0, 0};
/* An A4 scan through `threshold`: by Otsu's method, also with `deskew`, and by the method for documents
 * with `trim` and `deskew`. */
static const Route SCAN = {FORMAT_JPEG, FORMAT_PDF, true, true, A4, A4, 0, 0};
static const Route SKEWED_SCAN = {FORMAT_JPEG, FORMAT_PDF, true, true, A4, A4, 0, 547248};
static const Route DOCUMENT = {FORMAT_JPEG, FORMAT_PDF, true, true, A4, A4, 0, 2870000};
/* A 16-bit frame of 1024x1024 through `clahe`, whose histograms are eight times as large. */
static const Route EQUALIZED_FRAME = {FORMAT_TIFF, FORMAT_TIFF, true, true, 2 << 20, 2 << 20, 0, 16 << 20};

static void check_policy(void) {
    static const struct {
        const char *job;
        Estimate estimate;
        Decision decision;
    } cases[] = {
        {"30 photos", {0.12, 0, 0.9, 0.03}, DECISION_CPU},
        {"200 photos", {0.7, 0, 0.9, 0.03}, DECISION_HAND_OVER},
        {"20,000 tiles", {0.8, 0, 0.9, 0.001}, DECISION_HAND_OVER},
        {"two posters", {0.8, 0, 0.9, 1}, DECISION_CPU},
        {"JPEG files to gray", {2, 0, 0, 0}, DECISION_CPU},
        {"a few PNG files among many JPEG files", {1, 0, 0.09, 0.03}, DECISION_CPU},
        {"half of them PNG files", {3, 0, 0.45, 0.03}, DECISION_START},
        {"JPEG files through a wide median", {1.2, 0.8, 0, 0}, DECISION_START},
        {"one JPEG file through it", {0.1, 0.8, 0, 0}, DECISION_CPU},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(policy_decide(&cases[i].estimate) == cases[i].decision, "%s", cases[i].job);
    CHECK(policy_band_saving(50e-6, 512 << 10) == 0, "a small blur would cross the bus");
    CHECK(policy_band_saving(10e-3, 512 << 10) > 9e-3, "a wide median would not");

    Shape poster = plain_shape(8000, 8000, 3, 255);
    Stage small = {.kind = STAGE_MEDIAN, .in = poster, .out = poster, .radius = 1};
    Stage wide = {.kind = STAGE_GAUSS, .in = poster, .out = poster, .radius = 300};
    CHECK(policy_slow_row_seconds(&small, 1) == 0, "a small median is taken for slow");
    CHECK(policy_slow_row_seconds(&wide, 1) * (double)poster.height > 1, "a wide Gaussian is not");
}

static void check_routes(void) {
    static const struct {
        const char *name;
        const Route *route;
        bool has_spare_threads, under_auto, under_gpu;
    } cases[] = {
        {"PNG to PNG", &PNG_TO_PNG, false, true, true},
        {"PGM to PNG", &PGM_TO_PNG, false, true, true},
        {"PNG to PGM", &PNG_TO_PGM, false, true, true},
        {"PGM to PGM", &PGM_TO_PGM, false, false, true},
        {"JPEG to JPEG", &JPEG_TO_JPEG, false, false, true},
        {"JPEG to a PNG thumbnail", &JPEG_TO_THUMBNAIL, false, false, true},
        {"one of many posters to TIFF", &POSTER_TO_TIFF, false, true, true},
        {"one poster to TIFF, which all threads can encode", &POSTER_TO_TIFF, true, false, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const Route *route = cases[i].route;
        bool spare = cases[i].has_spare_threads;
        CHECK(route_is_worth_taking(route, DEVICE_AUTO, spare) == cases[i].under_auto, "%s", cases[i].name);
        CHECK(route_is_worth_taking(route, DEVICE_GPU, spare) == cases[i].under_gpu, "%s", cases[i].name);
    }
    CHECK(route_saving(&PGM_TO_PGM) < 0, "moving raw pixels both ways is taken to be free");
    CHECK(route_saving(&PNG_TO_THUMBNAIL) <= BEST_LANE_SHARE, "the estimator would not look for the best route");
    CHECK(route_latency(&POSTER_TO_POSTER) > 0.5, "one block is taken to decode a poster quickly");
}

/* A queue of files that all take as long, in bands of equal length. */
typedef struct {
    const char *name;
    size_t files;
    double file_seconds; /* of one core */
    double engine_share; /* of that, which the GPU's engine would save */
    const Route *route;  /* of the files from `first_routed` on; the others cannot take the lane */
    size_t first_routed;
    Decision decision;
    double latest; /* time for that decision, unless it is DECISION_CPU */
} Simulation;

enum { THREADS = 16, BANDS = 4 };

static const Simulation *simulated;
static double now;
static int files_opened;

static double fake_clock(void) {
    return now;
}

static bool fake_route(Queue *queue, size_t index, Route *route) {
    CHECK(index >= queue->next && index < queue->total, "entry %zu is not in the queue", index);
    files_opened++;
    *route = *simulated->route;
    return index >= simulated->first_routed && route_is_worth_taking(route, DEVICE_AUTO, false);
}

static void watch(Estimator *estimator, Queue *queue) {
    now = 1000;
    files_opened = 0;
    estimator_init(estimator);
    estimator_watch(estimator, &(EstimatorInputs){queue, queue->total, THREADS, fake_clock, fake_route});
}

/* The threads work in step, each on a file of its own, to the end of the queue. */
static void simulate(const Simulation *simulation) {
    simulated = simulation;
    Queue queue = {.total = simulation->files};
    Estimator estimator;
    watch(&estimator, &queue);
    double start = now;
    int64_t bands = BANDS * (1 + simulation->route->later_pages);
    double seconds = simulation->file_seconds / (double)bands;
    Decision decided = DECISION_CPU;
    for (; queue.next < queue.total; queue.finished = queue.next) {
        int64_t busy = min64(THREADS, (int64_t)(queue.total - queue.next));
        queue.next += busy;
        for (int64_t band = 0; band < bands * busy; band++) {
            if (band % busy == 0) now += seconds;
            BandSums sums = {seconds, seconds * simulation->engine_share, 1.0 / BANDS};
            Decision decision = estimator_note_band(&estimator, &sums, seconds);
            if (decision == DECISION_CPU) continue;
            CHECK(decided == DECISION_CPU, "%s: CUDA is started twice", simulation->name);
            CHECK(now - start <= simulation->latest, "%s: decided after %g s", simulation->name, now - start);
            decided = decision;
        }
    }
    CHECK(decided == simulation->decision, "%s: decision %d", simulation->name, decided);
    CHECK(files_opened <= 12 * log((double)simulation->files) / log(4.0 / 3), "%s: %d files were opened",
          simulation->name, files_opened);
}

static void check_simulations(void) {
    static const Simulation simulations[] = {
        {"1,000 photos", 1000, 0.03, 0, &PNG_TO_PNG, 0, DECISION_HAND_OVER, 0.02},
        {"100 photos", 100, 0.03, 0, &PNG_TO_PNG, 0, DECISION_CPU, 0},
        {"16 posters", 16, 1, 0, &POSTER_TO_POSTER, 0, DECISION_CPU, 0},
        {"2,000 frames", 2000, 0.002, 0, &PGM_TO_PGM, 0, DECISION_CPU, 0},
        {"100,000 frames", 100000, 0.002, 0, &PGM_TO_PGM, 0, DECISION_CPU, 0},
        {"2,000 JPEG files", 2000, 0.018, 0, &JPEG_TO_JPEG, 0, DECISION_CPU, 0},
        {"JPEG files through a wide median", 200, 0.2, 0.8, &JPEG_TO_JPEG, 0, DECISION_START, 0.11},
        {"10,000 frames to PNG", 10000, 0.0045, 0, &PGM_TO_PNG, 0, DECISION_START, 0.02},
        {"500 frames to PNG", 500, 0.0045, 0, &PGM_TO_PNG, 0, DECISION_CPU, 0},
        {"4,000 PNG files to frames", 4000, 0.008, 0, &PNG_TO_PGM, 0, DECISION_START, 0.02},
        {"photos after as many other files", 4000, 0.03, 0, &PNG_TO_PNG, 2000, DECISION_START, 0.02},
        {"photos at the very end, unseen at first", 50000, 0.03, 0, &PNG_TO_PNG, 48000, DECISION_START, 90},
        {"5,000 files of three pages", 5000, 0.09, 0, &THREE_PAGES, 0, DECISION_HAND_OVER, 0.02},
        {"40 files of three pages", 40, 0.09, 0, &THREE_PAGES, 0, DECISION_CPU, 0},
        {"32 files of 40 pages", 32, 1.2, 0, &FORTY_PAGES, 0, DECISION_HAND_OVER, 0.06},
        {"1,000 scans", 1000, 0.02, 0, &SCAN, 0, DECISION_HAND_OVER, 0.02},
        {"1,000 skewed scans", 1000, 0.02, 0, &SKEWED_SCAN, 0, DECISION_HAND_OVER, 0.02},
        {"1,000 documents", 1000, 0.02, 0, &DOCUMENT, 0, DECISION_HAND_OVER, 0.02},
        {"1,000 frames, whose analysis stays on the cores", 1000, 0.02, 0, &EQUALIZED_FRAME, 0, DECISION_START, 0.02},
    };
    for (size_t i = 0; i < COUNT_OF(simulations); i++) simulate(&simulations[i]);

    simulate(&(Simulation){"10 photos", 10, 0.03, 0, &PNG_TO_PNG, 0, DECISION_CPU, 0});
    CHECK(files_opened == 0, "a short job pays for looking at its files");
}

static void check_slow_pages(void) {
    Queue queue = {.total = 1};
    Estimator estimator;
    estimator_init(&estimator);
    CHECK(estimator_note_page(&estimator, 100) == DECISION_CPU, "it decides while it watches nothing");
    watch(&estimator, &queue);
    CHECK(estimator_note_page(&estimator, 2) == DECISION_CPU, "the threads would share this page in time");
    CHECK(estimator_note_page(&estimator, 100) == DECISION_START, "a very slow page waits for its first band");
    CHECK(estimator_note_page(&estimator, 100) == DECISION_CPU, "CUDA is started twice");
    watch(&estimator, &queue);
    estimator_stop(&estimator);
    CHECK(estimator_note_page(&estimator, 100) == DECISION_CPU, "it decides after it has stopped");
}

/* A stream's length is unknown, so the GPU is started once it has lasted long enough to repay that if it goes on. */
static void check_stream(void) {
    Queue queue = {.total = 1, .next = 1};
    Estimator estimator;
    watch(&estimator, &queue);
    double start = now;
    Decision decision = DECISION_CPU;
    while (decision == DECISION_CPU && now - start < 10) {
        now += 0.001;
        decision = estimator_note_band(&estimator, &(BandSums){0.01, 0.008, 1}, 0.01);
    }
    CHECK(decision == DECISION_START && now - start > 0.5 && now - start < 1, "decided after %g s", now - start);
}

/* One file, whose pages take the CPU's path so long each. Returns the first decision, and sets `now` to its time. */
static Decision simulate_book(Route route, int64_t pages, double page_seconds) {
    Queue queue = {.total = 1, .next = 1};
    Estimator estimator;
    watch(&estimator, &queue);
    route.later_pages = pages - 1;
    Decision decision = DECISION_CPU;
    for (int64_t done = 1; done < pages && decision == DECISION_CPU; done++) {
        now = (double)done * page_seconds;
        decision = estimator_note_file(&estimator, &route, (FileProgress){done, now});
    }
    CHECK(decision == DECISION_CPU ||
              estimator_note_file(&estimator, &route, (FileProgress){1, page_seconds}) == DECISION_CPU,
          "CUDA is started twice");
    return decision;
}

static void check_books(void) {
    Route book = THREE_PAGES;
    CHECK(simulate_book(book, 2000, 0.02) == DECISION_HAND_OVER && now < 0.03, "a long book waits until %g s", now);
    CHECK(simulate_book(book, 100, 0.02) == DECISION_HAND_OVER, "a book of two seconds stays on the CPU");
    CHECK(simulate_book(book, 20, 0.022) == DECISION_HAND_OVER, "a book that the GPU ends a third sooner stays");
    CHECK(simulate_book(book, 15, 0.02) == DECISION_CPU, "CUDA is started for a short book");
    book.later_pages = 1999;
    CHECK(estimator_favours_restart(&book, (FileProgress){100, 2}), "a book that has just begun is not moved");
    CHECK(!estimator_favours_restart(&book, (FileProgress){1900, 38}), "a book that is nearly done is begun again");
    CHECK(!estimator_favours_restart(&book, (FileProgress){2500, 50}), "a book is begun again past its counted end");
    CHECK(!estimator_favours_restart(&THREE_PAGES, (FileProgress){2, 0.04}), "a short file is begun again");
    Route scans = SCAN;
    Route frames = EQUALIZED_FRAME;
    scans.later_pages = 999;
    frames.later_pages = 999;
    CHECK(estimator_favours_restart(&scans, (FileProgress){820, 20}), "the lane would end these scans sooner");
    CHECK(!estimator_favours_restart(&frames, (FileProgress){820, 20}), "their analysis is taken to be free");
    book.gpu_decodes = false;
    CHECK(simulate_book(book, 2000, 0.02) == DECISION_CPU, "CUDA is started for pages that one thread must decode");
    CHECK(!estimator_favours_restart(&book, (FileProgress){100, 2}), "such pages are moved to the lane");
}

int main(void) {
    check_policy();
    check_routes();
    check_simulations();
    check_slow_pages();
    check_stream();
    check_books();
    return 0;
}
