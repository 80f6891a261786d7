# The library that delays file calls, for jobs.py --latency and tests/storage.bats.

$(BUILD)/tests/bench/slow_storage.so: tests/bench/slow_storage.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(QUIET)$(CC) -std=c11 -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC -o $@ $<

test-programs: $(BUILD)/tests/bench/slow_storage.so
