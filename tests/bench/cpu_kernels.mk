# make bench-cpu times the CPU's kernels beside OpenCV; BENCH_CPU='--all' and the like go to the script.
PYTHON ?= python3

.PHONY: bench-cpu

$(BUILD)/tests/bench/cpu_kernels: %: %.c.o $(BUILD)/tests/support.a $(BUILD)/libgpuimg.a
	$(LINK)

bench-cpu: $(BUILD)/tests/bench/cpu_kernels
	$(PYTHON) tests/bench/cpu_kernels.py $< $(BENCH_CPU)
