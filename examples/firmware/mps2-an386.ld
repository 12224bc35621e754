/* The board has 4 MB of each. These limits are those of a small chip. */
MEMORY {
  flash (rx) : ORIGIN = 0x00000000, LENGTH = 32K
  ram (rw)   : ORIGIN = 0x20000000, LENGTH = 8K
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) } > flash
  .weights : { *(.weights) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash

  .data : ALIGN(4) { data_start = .; *(.data .data.*) data_end = .; } > ram AT > flash
  data_in_flash = LOADADDR(.data);
  .bss : { bss_start = .; *(.bss .bss.* COMMON) bss_end = .; } > ram
  stack_top = ORIGIN(ram) + LENGTH(ram);
  ASSERT(stack_top - bss_end >= 1K, "there is too little RAM left for the stack")

  .init_array : { KEEP(*(.init_array*)) } > flash
  ASSERT(SIZEOF(.init_array) == 0, "nothing here calls static constructors")
}
