/* A device driver in which dropping, merging or moving an access would save time. */
#include <stdint.h>

struct device {
    volatile uint32_t control, status, data, clear;
    volatile uint64_t low, high;
    volatile uint8_t bytes[4];
    volatile uint16_t halves[2];
    volatile unsigned enable : 1, mode : 3;
};

struct ring {
    unsigned head, sum, items[8];
};

struct pair {
    uint64_t first, second;
};

__attribute__((noinline)) static unsigned start(struct device *device, struct ring *ring, unsigned seed) {
    device->control = 0;
    device->control = 1;
    device->control = 1;
    (void)device->clear;
    (void)device->clear;
    device->data = seed * seed * 7;
    ring->sum += device->status * 3;
    device->data = seed;
    ring->head = ring->items[1] + device->data;
    device->low = seed;
    device->high = 0;
    device->enable = 1;
    device->mode = 5;
    return device->status - device->status + ring->sum;
}

__attribute__((noinline)) static void drain(struct device *device, struct ring *ring, unsigned count) {
    for (unsigned at = 0; at < count; at++) {
        while (!(device->status & 4)) {
        }
        ring->items[at % 8] += device->data;
        device->clear = 1;
        if (ring->items[at % 8] & 1)
            device->halves[1] = device->halves[0];
    }
}

unsigned drive(void *address, unsigned seed) {
    static struct ring ring;
    struct device *device = address;
    unsigned sum = start(device, &ring, seed);
    drain(device, &ring, seed);
    device->bytes[0] = device->bytes[1] = device->bytes[2] = device->bytes[3] = 0;
    struct pair copy = *(volatile struct pair *)&device->low;
    copy.first += ring.sum;
    *(volatile struct pair *)&device->low = copy;
    return sum + ring.head + ring.items[3] + (unsigned)(device->high ^ device->low);
}
