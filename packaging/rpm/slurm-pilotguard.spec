# SPDX-License-Identifier: GPL-2.0-or-later
# rpmbuild -tb slurm-pilotguard-VERSION.tar.gz
#   --with openhpc               for OpenHPC's Slurm
#   --define 'lua_prefix PATH'   for a Lua 5.4 that is no package, as on RHEL 8

# OpenHPC's packages have this suffix, and do not provide the usual names.
%bcond_with openhpc
%global slurm_package slurm%{?with_openhpc:-ohpc}
%global slurm_devel slurm-devel%{?with_openhpc:-ohpc}

# A build serves every point release of its series, such as 24.11.
%{!?slurm_version: %global slurm_version %(rpm -q --qf '%%{VERSION}' %{slurm_devel} | grep '^[0-9]' || echo 0)}
%global slurm_series %(echo %{slurm_version} | cut -d . -f 1,2)
%{!?_unitdir: %global _unitdir %{_prefix}/lib/systemd/system}

# The plugins name symbols that only some of Slurm's programs have, so they must bind lazily.
%undefine _hardened_build
%undefine _strict_symbol_defs_build

Name:           slurm-pilotguard
Version:        1.1.1
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        Guard for the pilot jobs of a Slurm cluster
License:        GPL-2.0-or-later
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc make pkgconf-pkg-config scdoc
BuildRequires:  jansson-devel libcurl-devel openssl-devel %{slurm_devel}
%if %{undefined lua_prefix}
BuildRequires:  lua-devel >= 5.4
%endif
Requires:       (%{slurm_package} >= %{slurm_series} with %{slurm_package} < %{slurm_series}.999)

%description
pilotguard sees to it that a pilot job starts at most once, and only if its
token, its mounts and its dispatcher's record are in order. This package has
the pilotguard command, the worker programs of both plugins, the manual, and
systemd units for the doctor and for metrics.

%package controller
Summary:        pilotguard's plugin for slurmctld
Requires:       %{name} = %{version}-%{release}
Requires(post): coreutils sed
Requires(post): %{name} = %{version}-%{release}

%description controller
The job_submit plugin. It does nothing until slurm.conf names it.

%package node
Summary:        pilotguard's plugin for compute nodes and submit hosts
Requires:       %{name} = %{version}-%{release}

%description node
The SPANK plugin. It does nothing until plugstack.conf names it.

%prep
%setup -q

%build
%configure --with-curl --with-openssl --docdir=%{_docdir}/%{name} %{?lua_prefix:--with-lua=%{lua_prefix}}
%make_build

%install
%make_install unitdir=%{_unitdir}

%post controller
%{_libexecdir}/pilotguard/make-data-dir || :

%files
%license COPYING
%doc %{_docdir}/%{name}
%{_bindir}/pilotguard
%{_libexecdir}/pilotguard
%{_datadir}/pilotguard
%{_datadir}/bash-completion/completions/pilotguard
%{_mandir}/man*/pilotguard.*
%{_unitdir}/pilotguard-*

%files controller
%{_libdir}/slurm/job_submit_pilotguard.so

%files node
%{_libdir}/slurm/spank_pilotguard.so
