@ring = internal addrspace(1) global ptr addrspace(1) @ring
@chain = internal addrspace(1) global ptr addrspace(1) @end
@end = internal addrspace(1) global ptr addrspace(1) null

define ptr addrspace(1) @fires_on_a_ring() {
  ret ptr addrspace(1) @ring
}

define ptr addrspace(1) @keeps_a_chain() {
  ret ptr addrspace(1) @chain
}
