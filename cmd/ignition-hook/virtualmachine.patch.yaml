# Replace IMAGE, then:
#   kubectl patch virtualmachine NAME --type merge --patch-file virtualmachine.patch.yaml
# It takes effect when the VM next starts.
spec:
  template:
    metadata:
      annotations:
        hooks.kubevirt.io/hookSidecars: '[{"args":["--version","v1alpha2"],"image":"IMAGE"}]'
