// Settings for the OHIF viewer 3.13. Give voxwire the viewer's origin in --origins.
window.config = {
  routerBasename: null,
  extensions: [],
  modes: [],
  showStudyList: true,
  defaultDataSourceName: "voxwire",
  dataSources: [
    {
      namespace: "@ohif/extension-default.dataSourcesModule.dicomweb",
      sourceName: "voxwire",
      configuration: {
        name: "voxwire",
        qidoRoot: "https://pacs.example.org/dicom-web",
        wadoRoot: "https://pacs.example.org/dicom-web",
        qidoSupportsIncludeField: true,
        supportsFuzzyMatching: true,
        supportsWildcard: true,
        enableStudyLazyLoad: true,
        imageRendering: "wadors",
        thumbnailRendering: "thumbnail",
        thumbnailRequestStrategy: "fetch",
        bulkDataURI: { enabled: true },
        dicomUploadEnabled: true,
      },
    },
  ],
};
