# Replace IMAGE, then:
#   kubectl patch machinedeployment NAME --type merge --patch-file machinedeployment.patch.yaml
# It takes effect for machines created afterwards.
# With a network binding that has a sidecar, such as passt, add "--wait","2m" to args.
spec:
  template:
    metadata:
      annotations:
        hooks.kubevirt.io/hookSidecars: '[{"args":["--version","v1alpha3"],"image":"IMAGE"}]'
