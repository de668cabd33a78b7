# Replace IMAGE, then:
#   kubectl patch virtualmachine NAME --type merge --patch-file virtualmachine.patch.yaml
# It takes effect when the VM next starts.
# With a network binding that has a sidecar, such as passt, add "--wait","2m" to args.
spec:
  template:
    metadata:
      annotations:
        hooks.kubevirt.io/hookSidecars: '[{"args":["--version","v1alpha3"],"image":"IMAGE"}]'
