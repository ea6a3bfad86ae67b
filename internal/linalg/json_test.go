package linalg

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAMatrixIsReadToTheSameBitsAndANullIsRefused(t *testing.T) {
	want := Gaussian(rand.New(rand.NewPCG(1, 1)), 131, 127)
	want.Set(130, 126, 12345)
	text, err := json.Marshal(RowsOf(want))
	if err != nil {
		t.Fatal(err)
	}
	var got Rows
	if err := json.Unmarshal(text, &got); err != nil || len(got) != want.Rows ||
		!slices.Equal(got.Matrix().Data, want.Data) {
		t.Fatalf("%d rows came back, with the error %v", len(got), err)
	}
	err = json.Unmarshal(bytes.Replace(text, []byte(",12345]"), []byte(",null]"), 1), &got)
	if err == nil || !strings.Contains(err.Error(), "entry 127") {
		t.Errorf("a null in the last row gave %v", err)
	}
}
