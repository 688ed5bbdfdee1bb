package deploy

import (
	"maps"
	"slices"
	"testing"
)

func TestOnlyEvictionsWithinTheBudgetReplacePods(t *testing.T) {
	set := load[workload](t, "kubernetes/statefulset.yaml")
	budget := load[struct {
		Spec struct {
			MaxUnavailable string `yaml:"maxUnavailable"`
			Selector       labelSelector
		}
	}](t, "kubernetes/disruption-budget.yaml").Spec
	applied := load[struct{ Resources []string }](t, "kubernetes/kustomization.yaml").Resources
	job := load[workload](t, "kubernetes/init-job.yaml")

	for claim, holds := range map[string]bool{
		"the controller replaces no pod by itself": set.Spec.UpdateStrategy.Type == "OnDelete",
		"no pod waits for another to be ready":     set.Spec.PodManagementPolicy == "Parallel",
		"a pod is ready only once it has rejoined": set.container().ReadinessProbe.HTTPGet.Path == "/readyz",
		"the budget leaves a quorum":               budget.MaxUnavailable == "1" && set.Spec.Replicas >= 3,
		"the budget counts the nodes":              maps.Equal(budget.Selector.MatchLabels, set.Spec.Template.Metadata.Labels),
		"the budget does not count the job":        !maps.Equal(budget.Selector.MatchLabels, job.Spec.Template.Metadata.Labels),
		"the budget is applied":                    slices.Contains(applied, "disruption-budget.yaml"),
		"init is not applied":                      !slices.Contains(applied, "init-job.yaml"),
	} {
		if !holds {
			t.Errorf("it is no longer true that %s", claim)
		}
	}
}
