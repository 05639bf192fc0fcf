# The fuzz targets, in build/fuzz.  From the top: make -f t/fuzz/Makefile

OUT    := build/fuzz
CLANG  ?= clang
FLAGS  := -g1 -O1 -fsanitize=address,undefined,fuzzer -fno-sanitize-recover=all
LIBS   := $(shell pkg-config --libs libcrypto libsodium libcurl jansson \
                                    libpcre2-8 zlib cmocka)

TARGETS := $(patsubst t/fuzz/%_fuzz.c,$(OUT)/%,$(wildcard t/fuzz/*_fuzz.c))
TESTED  := $(filter-out src/cli/main.c, \
                        $(wildcard src/core/*.c src/cli/*.c src/cli/*/*.c))

objects = $(patsubst %.c,$(OUT)/obj/%.o,$1)

.PHONY: all
.SECONDARY:

all: $(TARGETS)

$(OUT)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) -D_GNU_SOURCE -Isrc $(FLAGS) -MMD -MP -c $< -o $@

# An archive, so that a target has coverage counters for its own code alone.
$(OUT)/tested.a: $(call objects,$(TESTED))
	rm -f $@
	$(AR) qcs $@ $^

$(TARGETS): $(OUT)/%: $(call objects,t/fuzz/%_fuzz.c t/fuzz/fuzz.c t/unit/unit.c) \
                      $(OUT)/tested.a
	$(CLANG) $(FLAGS) -no-pie $^ -Wl,--as-needed $(LIBS) -o $@

-include $(shell find $(OUT)/obj -name '*.d' 2>/dev/null)
