BUILD ?= build
OPT ?= -O2
CFLAGS += -std=gnu11 $(OPT) -g -Wall -Wextra -Werror -I. -MMD -MP
LDLIBS += -l:libjansson.a -lm

LIBRARY_SOURCES := $(shell find ir frontend passes emit -name '*.c')
LIBRARY_OBJECTS := $(LIBRARY_SOURCES:%.c=$(BUILD)/obj/%.o)

all: $(BUILD)/lib/libsd.a

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) -c $< -o $@

$(BUILD)/lib/libsd.a: $(LIBRARY_OBJECTS)
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

-include $(LIBRARY_OBJECTS:.o=.d)
