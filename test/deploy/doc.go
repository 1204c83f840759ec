// Package deploy tests the Helm chart.
//
// It installs the chart on a real kube-apiserver, in a namespace that admits only restricted pods, and a real
// controller manager makes the pods. There is no kubelet. In its place, each container's arguments, variables,
// secrets and probes are given to a local process, with its paths, host names and ports mapped to local ones.
//
// The tests need METAD_TEST_KUBERNETES: a folder with kube-apiserver, kube-controller-manager and helm.
// .ci/run kubernetes installs those.
package deploy
