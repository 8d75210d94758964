package eks

import "testing"

func TestReleaseParameter(t *testing.T) {
	const optimized = "/aws/service/eks/optimized-ami/1.33/"
	for imageType, want := range map[string]string{
		"AL2023_ARM_64_STANDARD":     optimized + "amazon-linux-2023/arm64/standard/recommended/release_version",
		"AL2023_x86_64_NVIDIA":       optimized + "amazon-linux-2023/x86_64/nvidia/recommended/release_version",
		"AL2_x86_64":                 optimized + "amazon-linux-2/recommended/release_version",
		"AL2_x86_64_GPU":             optimized + "amazon-linux-2-gpu/recommended/release_version",
		"AL2_ARM_64":                 optimized + "amazon-linux-2-arm64/recommended/release_version",
		"BOTTLEROCKET_x86_64":        "/aws/service/bottlerocket/aws-k8s-1.33/x86_64/latest/image_version",
		"BOTTLEROCKET_ARM_64_NVIDIA": "/aws/service/bottlerocket/aws-k8s-1.33-nvidia/arm64/latest/image_version",
		"CUSTOM":                     "",
	} {
		if got := releaseParameter(imageType, "1.33"); got != want {
			t.Errorf("%s: got %q, want %q", imageType, got, want)
		}
	}
}
