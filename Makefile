# make            the module and the command, in build/
# make install    those, the catalog and the presets; see docs/install.md
# make uninstall  take them away again
# make unit       the unit tests, under ASan and UBSan
# make lint       every linter
# make format     rewrite the C files as clang-format wants them

BUILD ?= build

# What is installed is what was built last, for whichever nginx that was.
ifneq ($(filter install uninstall,$(MAKECMDGOALS)),)
-include $(BUILD)/settings
endif

PREFIX ?= /usr/local

# The nginx to install into.  It is asked for NGINX_MODULES and NGINX_CONF,
# the directories of its modules and of its nginx.conf, unless those are given.
NGINX ?= $(shell PATH="$$PATH:/usr/local/sbin:/usr/sbin" command -v nginx)

# Debian's nginx-dev, or the source tree of the nginx that will load the module.
NGINX_SRC   ?= /usr/share/nginx/src
NGINX_FLAGS ?= --with-compat --with-threads --with-http_ssl_module \
               --with-http_v2_module

CFLAGS  ?= -g -O2 -flto=auto -fno-semantic-interposition -fno-plt \
           -fstack-protector-strong -fstack-clash-protection -D_FORTIFY_SOURCE=2
LDFLAGS ?= -Wl,-z,relro -Wl,-z,now

WARNINGS := -Wall -Wextra -Werror -Wformat=2 -Wshadow -Wmissing-prototypes
DEFINES  := -D_GNU_SOURCE -Isrc
SANITIZE := -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
LIBS      = $(shell pkg-config --libs libcrypto libsodium libcurl jansson \
                                      libpcre2-8 zlib)

CORE    := $(wildcard src/core/*.c)
CLI     := $(wildcard src/cli/*.c src/cli/*/*.c)
SOURCES := $(sort $(shell find src -name '*.[ch]'))
EMBEDDED := $(sort $(shell find src -type f ! -name '*.[ch]'))
UNITS   := $(patsubst t/unit/%.c,$(BUILD)/unit/%,$(wildcard t/unit/*_test.c))
SUPPORT := $(filter-out %_test.c,$(wildcard t/unit/*.c))
TESTED  := $(CORE) $(filter-out src/cli/main.c,$(CLI))

MODULE := ngx_http_agent_guard_module.so
OBJS   := $(abspath $(BUILD))/nginx

SETTINGS := NGINX NGINX_SRC NGINX_FLAGS CPPFLAGS CFLAGS LDFLAGS

.PHONY: all module command install uninstall unit lint format clean FORCE
.SECONDARY:

# A CFLAGS on the command line must not replace the one in nginx's Makefile.
MAKEOVERRIDES :=

all: module command
module: $(BUILD)/$(MODULE)
command: $(BUILD)/agent-guard

# nginx's own build makes the module.  It is configured again when a file
# comes or goes, or a flag or an embedded file changes.
$(BUILD)/nginx.inputs: FORCE
	@mkdir -p $(@D)
	@echo '$(OBJS) $(NGINX_SRC) $(NGINX_FLAGS) $(CFLAGS) $(SOURCES)' > $@.new
	@echo '$(CPPFLAGS) $(LDFLAGS)' >> $@.new
	@cksum $(EMBEDDED) >> $@.new
	@cmp -s $@.new $@ && rm $@.new || mv $@.new $@
	@printf '%s ?= %s\n' $(foreach name,$(SETTINGS),$(name) '$($(name))') > $@.new
	@mv -f $@.new $(BUILD)/settings

# The configure of Debian's nginx-dev writes no such file, hence the touch.
$(BUILD)/nginx/Makefile: config $(BUILD)/nginx.inputs
	rm -rf $(OBJS)
	cp -RL $(NGINX_SRC) $(OBJS)
	cd $(OBJS) && sh $$(ls configure auto/configure 2>/dev/null) $(NGINX_FLAGS) \
	    --with-cc-opt='$(CPPFLAGS) $(CFLAGS)' \
	    --with-ld-opt='$(CFLAGS) $(LDFLAGS)' \
	    --add-dynamic-module=$(CURDIR) > configure.log \
	    || { tail configure.log; rm -f Makefile; exit 1; }
	touch $@

$(BUILD)/$(MODULE): $(BUILD)/nginx/Makefile $(SOURCES)
	$(MAKE) -s -C $(OBJS) -f objs/Makefile modules
	install -m 644 $(OBJS)/objs/$(MODULE) $@

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(DEFINES) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/agent-guard: $(patsubst %.c,$(BUILD)/obj/%.o,$(CLI) $(CORE))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -Wl,--as-needed $(LIBS) -o $@

$(BUILD)/agent-guard.1: $(BUILD)/agent-guard packaging/man-page
	packaging/man-page $< > $@.new
	mv -f $@.new $@

install: all $(BUILD)/agent-guard.1

install uninstall:
	@BUILD='$(BUILD)' DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' NGINX='$(NGINX)' \
	    NGINX_MODULES='$(NGINX_MODULES)' NGINX_CONF='$(NGINX_CONF)' \
	    packaging/files $@

$(BUILD)/unit/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(DEFINES) $(if $(filter src/%,$<),$(WARNINGS)) $(SANITIZE) \
	    -MMD -MP -c $< -o $@

$(BUILD)/unit/%_test: $(BUILD)/unit/obj/t/unit/%_test.o \
                      $(patsubst %.c,$(BUILD)/unit/obj/%.o,$(SUPPORT) $(TESTED))
	$(CC) $(SANITIZE) $^ $(LIBS) -lcmocka -o $@

unit: $(UNITS)
	@set -e; for test in $^; do $$test; done

lint: $(BUILD)/nginx/Makefile
	scripts/lint

format:
	clang-format -i $(SOURCES) $(shell find t -name '*.[ch]')

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj $(BUILD)/unit -name '*.d' 2>/dev/null)
