# GPU=emulated: compiles the CUDA kernels as C++ for the host, against headers that stand in for the toolkit's.
# runtime.c lists the settings with which tests make the emulated GPU small or faulty.

INCLUDES += -Itests/emulator/include
OBJECTS += $(BUILD)/tests/emulator/runtime.c.o $(BUILD)/tests/emulator/threads.c.o

# Sanitizers take a jump to another stack for the end of every frame on this one.
$(BUILD)/tests/emulator/threads.c.o: private INSTRUMENT :=

# Kernels read memory in whatever unit suits them, which nvcc allows. Optimising them further costs more than it saves.
$(BUILD)/%.cu.o: %.cu $(BUILD)/settings
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(HOST_FLAGS) $(CPPFLAGS) $(CFLAGS) -O1 -g1 -fno-strict-aliasing -fno-exceptions \
		-fno-threadsafe-statics -Wno-unknown-pragmas -include cuda_runtime.h -MMD -MP -x c++ -c $< -o $@
