"""Builds small C# projects, as a user would, outside the solution."""

from ndnet._runtime import locator
from support.processes import run


def write_project(folder, code, *, version="1.0.0", reference=""):
    folder.mkdir()
    (folder / "Code.cs").write_text(code)
    (folder / f"{folder.name}.csproj").write_text(
        f"""<Project Sdk="Microsoft.NET.Sdk">
          <PropertyGroup>
            <TargetFramework>net10.0</TargetFramework><Version>{version}</Version>
          </PropertyGroup>
          <ItemGroup>{reference}</ItemGroup>
        </Project>""",
        encoding="utf-8",
    )
    return folder


def build(project):
    dotnet = locator.find(locator.SDK)[0] / "dotnet"
    run(dotnet, "build", "-o", "out", "--disable-build-servers", cwd=project).output()
    return project / "out"
