# For KubeVirt 1.9, with the feature gates Plugins and ExperimentalIgnitionSupport:
#   kubectl apply -f plugin.yaml
# It takes effect when a VM next starts. Plugins run in the order of their names, and this one should be last.
# Change the path if virt-launcher has another --ephemeral-disk-dir.
apiVersion: plugin.kubevirt.io/v1alpha1
kind: Plugin
metadata:
  name: zz-restore-ignition
spec:
  domainHooks:
    - condition: >-
        'kubevirt.io/ignitiondata' in vmi.ObjectMeta.Annotations &&
        vmi.ObjectMeta.Annotations['kubevirt.io/ignitiondata'].contains('ignition') &&
        !(has(domainSpec.QEMUCommandline) && domainSpec.QEMUCommandline.Args.exists(a,
        a.Value.contains('opt/com.coreos/config') || a.Value.contains('opt/org.flatcar-linux/config')))
      cel:
        expression: >-
          Domain{QEMUCommandline: DomainQEMUCommandline{Args:
          (has(domainSpec.QEMUCommandline) ? domainSpec.QEMUCommandline.Args.map(a, DomainQEMUCommandlineArg{Value: a.Value}) : []) + [
          DomainQEMUCommandlineArg{Value: '-fw_cfg'},
          DomainQEMUCommandlineArg{Value: 'name=opt/com.coreos/config,file=/var/run/kubevirt-ephemeral-disks/ignition-data/' +
          vmi.ObjectMeta.Namespace + '/' + vmi.ObjectMeta.Name + '/data.ign'}]}}
