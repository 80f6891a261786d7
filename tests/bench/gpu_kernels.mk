# make bench-gpu, a part of make bench, times the GPU's kernels. NPP joins in if the CUDA toolkit has it, or if NPP_HOME
# names a folder with its include/ and lib/; NPP_HOME= leaves it out. ROWS=blur picks rows by name.

ifeq ($(GPU),cuda)
NPP_HOME ?= $(if $(wildcard $(CUDA_HOME)/include/npp.h),$(CUDA_HOME))
NPP_LIBS = $(foreach dir,lib64 lib,-L$(NPP_HOME)/$(dir) -Wl,-rpath,$(NPP_HOME)/$(dir)) \
	-lnppitc -lnppial -lnppicc -lnppif -lnppig -lnppim -lnppc
GPU_BENCH := $(BUILD)/tests/bench/gpu_kernels

$(GPU_BENCH)_npp.c.o: private INCLUDES += -isystem $(NPP_HOME)/include

$(GPU_BENCH): $(GPU_BENCH).c.o $(if $(NPP_HOME),$(GPU_BENCH)_npp.c.o) $(BUILD)/tests/support.a $(BUILD)/libgpuimg.a
	$(LINK) $(if $(NPP_HOME),$(NPP_LIBS))

.PHONY: bench bench-gpu
bench: bench-gpu

# Status 77 means that there is no GPU, and the program has said so.
bench-gpu: $(GPU_BENCH)
	@$< $(ROWS) || test $$? = 77
endif
