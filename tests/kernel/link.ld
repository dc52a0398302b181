/* qemu starts at the beginning of RAM, which it has cleared. */
ENTRY(_start)
MEMORY { ram : ORIGIN = 0x80000000, LENGTH = 1M }
SECTIONS {
  .text : { KEEP(*(.text.start)) *(.text .text.*) } > ram
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > ram
  .data : ALIGN(4096) { *(.data .data.* .sdata .sdata.*) } > ram
  .bss : { *(.bss .bss.* .sbss .sbss.* COMMON) } > ram
  .heap (NOLOAD) : ALIGN(16) {
    . += 4K;
    kernel_stack = .;
    heap_start = .;
    . += 32K;
    heap_end = .;
  } > ram
}
