# The tests. Each tests/unit/*.c is a program that a bats test runs; tests/support/*.c is linked into all of them.

UNIT_SOURCES := $(wildcard tests/unit/*.c $(if $(filter-out none,$(GPU)),tests/unit/gpu/*.c))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
SUPPORT := $(patsubst %,$(BUILD)/%.o,$(wildcard tests/support/*.c))
# TESTS=tests/ops.bats runs one file.
TESTS ?= tests
# ThreadSanitizer would sleep a second at every exit.
BATS = TSAN_OPTIONS=atexit_sleep_ms=0 GPUIMG_GPU=$(GPU) GPUIMG_SANITIZE=$(SANITIZE) GPUIMG_BUILD=$(abspath $(BUILD)) bats --print-output-on-failure

.PHONY: test-programs test test-gpu memcheck-gpu

$(BUILD)/tests/support.a: $(SUPPORT)
	@mkdir -p $(@D)
	@rm -f $@
	@$(AR) qcs $@ $^

# zlib and libpng are the tests' oracles.
$(UNIT_TESTS): %: %.c.o $(BUILD)/tests/support.a $(BUILD)/libgpuimg.a
	$(LINK) -lpng -lz

# gpuimg with faults on demand.
WRAPPED := main open64 pread64 pwrite64 link linkat rename renameat2 unlink malloc calloc realloc
$(BUILD)/tests/gpuimg-faulty: $(BUILD)/src/cli/main.c.o $(BUILD)/tests/faults/wrap.c.o $(BUILD)/libgpuimg.a
	$(LINK) $(WRAPPED:%=-Wl,--wrap=%)

test-programs: all $(UNIT_TESTS) $(BUILD)/tests/gpuimg-faulty

test: test-programs
	$(BATS) $(TESTS)

test-gpu: test-programs
	GPUIMG_REQUIRE_GPU=1 $(BATS) --filter '^gpu: ' $(TESTS)

# On a real GPU: the kernels on random stages, and each decoder on damaged files, under the toolkit's check of memory.
MEMCHECK ?= compute-sanitizer --error-exitcode 1
# About a fifth are refused for their headers, which leaves 10,000 for the GPU.
MUTATIONS ?= 13000

memcheck-gpu: test-programs
	$(MEMCHECK) $(BUILD)/tests/unit/gpu/kernels stages
	$(MEMCHECK) $(BUILD)/tests/unit/gpu/kernels chains
	CASES=$(MUTATIONS) $(MEMCHECK) $(BUILD)/tests/unit/gpu/jpeg_decode damage
	CASES=$(MUTATIONS) $(MEMCHECK) $(BUILD)/tests/unit/gpu/tiff_decode damage
	CASES=$(MUTATIONS) $(MEMCHECK) $(BUILD)/tests/unit/gpu/png_codec damage
