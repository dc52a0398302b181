// PicoRV32 with its sequential multiplier, divider and two-stage shifter, on a memory that is ready in
// the cycle of the request. An instruction commits when it is launched.
module top (
`include "ports.svh"
);
  logic valid, fetches;

  picorv32 #(.ENABLE_MUL(1), .ENABLE_DIV(1), .PROGADDR_RESET(32'h8000_0000)) cpu (
      .clk, .resetn(!rst), .trap, .irq('0),
      .mem_valid(valid), .mem_instr(fetches), .mem_ready(valid), .mem_addr(d_addr),
      .mem_wdata(d_wdata), .mem_wstrb(d_mask), .mem_rdata(fetches ? i_rdata : d_rdata),
      .pcpi_wr(1'b0), .pcpi_rd('0), .pcpi_wait(1'b0), .pcpi_ready(1'b0));

  assign i_addr  = d_addr;
  assign d_req   = valid && !fetches;
  assign d_write = |d_mask;
  assign commit  = cpu.launch_next_insn;
  assign pc      = cpu.next_pc;
  // The core only halts, and does not say why.
  assign cause   = '0;
  assign i_miss  = 1'b0;
  assign d_miss  = 1'b0;
endmodule
