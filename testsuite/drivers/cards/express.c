// SPDX-License-Identifier: GPL-2.0-or-later
// A module for the guest. xclmgmt refuses a function without the extended configuration space of
// PCI Express, which QEMU's proxy device lacks, so this tells the kernel that AMD's have it.
#include <linux/module.h>
#include <linux/pci.h>

static int __init express_init(void) {
  struct pci_dev *function = NULL;
  while ((function = pci_get_device(PCI_VENDOR_ID_XILINX, PCI_ANY_ID, function)) != NULL)
    function->cfg_size = PCI_CFG_SPACE_EXP_SIZE;
  return 0;
}

module_init(express_init);
MODULE_DESCRIPTION("Gives modelled Alveo cards an extended configuration space");
MODULE_LICENSE("GPL");
