package txn_test

import (
	"reflect"
	"testing"

	"github.com/txnsim/txnsim/faults/defect"
	"github.com/txnsim/txnsim/txn"
)

// rulesThatAreOff leaves out the Variants, which settings decide.
func rulesThatAreOff(defects defect.Set) (names []string) {
	rules := reflect.ValueOf(*txn.NewRules(txn.Variants{}, defects))
	for i := range rules.NumField() {
		if field := rules.Field(i); field.Kind() == reflect.Bool && !field.Bool() {
			names = append(names, rules.Type().Field(i).Name)
		}
	}
	return names
}

func TestEveryRuleHoldsUntilADefectBreaksIt(t *testing.T) {
	if off := rulesThatAreOff(defect.Set{}); off != nil {
		t.Errorf("with no defect, %v are off", off)
	}
	for _, entry := range defect.Catalogue() {
		if rulesThatAreOff(defect.SetOf(entry.Defect)) == nil {
			t.Errorf("%s breaks no rule", entry.Name)
		}
	}
}
