"""What the FPGA and Vitis offer, and what things cost there."""
