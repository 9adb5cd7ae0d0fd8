"""Installs training/configs inside the package, which pyproject.toml cannot say while it finds the packages."""

from setuptools import find_namespace_packages, setup

setup(
    packages=[*find_namespace_packages(include=["hf_pcmorl*"], exclude=["*.__pycache__"]), "hf_pcmorl.configs"],
    package_dir={"hf_pcmorl.configs": "training/configs"},
)
