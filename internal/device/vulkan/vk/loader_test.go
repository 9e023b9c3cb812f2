package vk

import (
	"slices"
	"testing"
)

func TestHomebrewsLoaderIsTriedUnlessOneIsNamed(t *testing.T) {
	t.Setenv(LoaderVariable, "")
	t.Setenv("HOMEBREW_PREFIX", "/Users/ada/brew")
	want := []string{
		"libvulkan.1.dylib", "/Users/ada/brew/lib/libvulkan.1.dylib", "/opt/homebrew/lib/libvulkan.1.dylib", "/usr/local/lib/libvulkan.1.dylib",
	}
	if got := loaderNames("darwin"); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	t.Setenv(LoaderVariable, "/mine.dylib")
	if got := loaderNames("darwin"); !slices.Equal(got, []string{"/mine.dylib"}) {
		t.Errorf("with a path, got %q", got)
	}
}
