LIBS += -lz
