apiVersion: v2
name: metad
description: A control plane for stream processors.
version: 0.1.0
kubeVersion: ">=1.27.0-0"
