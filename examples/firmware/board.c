/* Start-up code and a serial port. */
#include "board.h"

#include <stdint.h>
#include <string.h>

#define REGISTER(address) (*(volatile uint32_t*)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define RESET_CONTROL REGISTER(0xE000ED0C)
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_DIVIDER REGISTER(0x40004010)

extern char data_start[], data_end[], data_in_flash[], bss_start[], bss_end[], stack_top[];

int main(void);

void print(const char* text) {
  for (; *text != 0; ++text) {
    while ((UART_STATE & 1) != 0) continue;
    UART_DATA = (uint8_t)*text;
  }
}

/* QEMU exits here if it was given -no-reboot. */
static void restart(void) {
  RESET_CONTROL = 0x05FA0004;
  for (;;) continue;
}

static void fault(void) {
  print("fault\n");
  restart();
}

void reset(void) {
  COPROCESSOR_ACCESS |= 0xFU << 20; /* Switches the floating-point unit on. */
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  UART_DIVIDER = 25000000 / 115200;
  UART_CONTROL = 1;
  if (main() != 0) print("the model failed\n");
  restart();
}

__attribute__((used, section(".vectors"))) static const struct {
  char* stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, fault, fault}};
